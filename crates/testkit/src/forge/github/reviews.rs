//! Reviews of a pull request, and the threads on its lines.

use serde_json::{Value, json};

use super::shapes::Fill;
use super::state::{Pull, Review, ReviewComment, State};
use crate::forge::site::Person;

impl State {
    pub fn reviews_of(&self, pull: &Pull) -> Vec<Value> {
        let describe = |(review, id): (&Review, usize)| {
            json!({"id": id, "node_id": "", "body": review.body, "state": review.state, "commit_id": null})
                .fill("user", self.user(review.author))
                .fill("author_association", self.association(review.author))
                .fill("html_url pull_request_url", &*self.url)
                .fill("_links", json!({}).fill("html pull_request", json!({"href": self.url})))
        };
        pull.reviews.iter().zip(1..).map(describe).collect()
    }

    pub fn line_comments_of(&self, pull: &Pull) -> Vec<Value> {
        let describe = |(comment, id): (&ReviewComment, usize)| {
            let file = self.git(&["show", &format!("{}:{}", pull.head, comment.path)]).unwrap_or_default();
            let hunk: String = file.lines().take(comment.line as usize).map(|line| format!("\n+{line}")).collect();
            let record = self
                .post(comment.author, &comment.body)
                .fill("id", id)
                .fill("pull_request_review_id", comment.review)
                .fill("path", &*comment.path)
                .fill("line original_line", comment.line)
                // These count lines of the diff, so a client that takes them for lines of the file fails.
                .fill("position original_position", comment.line + 40)
                .fill("diff_hunk", format!("@@ -0,0 +1,{} @@{hunk}", comment.line))
                .fill("commit_id original_commit_id", &*pull.head)
                .fill("pull_request_url", &*self.url)
                .fill("_links", json!({}).fill("self html pull_request", json!({"href": self.url})));
            comment.in_reply_to.into_iter().fold(record, |record, first| record.fill("in_reply_to_id", first))
        };
        pull.comments.iter().zip(1..).map(describe).collect()
    }

    /// A reply is a review of its own. Only the first comment of a thread takes one.
    pub fn reply(&mut self, author: Person, number: u64, to: usize, body: &str) -> Option<Value> {
        let pull = self.pull_mut(number)?;
        let first = pull.comments.get(to.checked_sub(1)?).filter(|first| first.in_reply_to.is_none())?.clone();
        pull.reviews.push(Review { author, state: "COMMENTED", body: String::new() });
        let review = pull.reviews.len();
        pull.comments.push(ReviewComment { review, author, body: body.into(), in_reply_to: Some(to), ..first });
        let pull = pull.clone();
        self.line_comments_of(&pull).pop()
    }
}
