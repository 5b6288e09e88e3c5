//! What people with write access say in reviews of a pull request, and answering them.

use std::collections::{BTreeMap, HashMap};

use shipwheel_core::defuse::restore;
use shipwheel_core::events::{CommentId, ReviewComment};
use shipwheel_core::text::{fingerprint, first_line, shortened};

use super::client::Client;
use super::error::Result;
use super::http::{lock, or_none};
use super::marker::{Marker, has_marker, without_markers};
use super::records::{Post, PullRequest};
use super::review_records::{LineComment, Review, Stance};

const QUOTED_BYTES: usize = 200;
const THREAD_BYTES: usize = 1000;

/// All that has been said on one pull request, by anyone.
struct Discussion<'a> {
    client: &'a Client,
    /// Oldest first, as are the others.
    reviews: Vec<Review>,
    on_lines: Vec<LineComment>,
    conversation: Vec<Post>,
    trusted: HashMap<String, bool>,
}

impl Client {
    /// The reviews and line comments that still stand and have no answer of ours. A stranger's are left out.
    pub fn unanswered_comments(&self, pull: u64) -> Result<Vec<ReviewComment>> {
        let discussion = self.discussion(pull)?;
        let mut unanswered = Vec::new();
        for comment in discussion.requests() {
            if !discussion.has_answer(comment.id)? {
                unanswered.push(comment);
            }
        }
        Ok(unanswered)
    }

    /// Answers each comment in its thread, unless that has been done. The texts are defused.
    pub fn answer_once(&self, pull: u64, answers: &[(CommentId, String)]) -> Result<()> {
        if answers.is_empty() {
            return Ok(());
        }
        let _writer = lock(&self.writer);
        let discussion = self.discussion(pull)?;
        // A reply would join the user's own unfinished review, or submit it.
        let is_reviewing = discussion
            .reviews
            .iter()
            .any(|review| review.stance() == Stance::Draft && self.login() == Some(&review.post.user.login));
        for (id, text) in answers {
            let on_line = discussion.on_lines.iter().find(|comment| CommentId::Line(comment.id) == *id);
            let review = discussion.reviews.iter().find(|review| CommentId::Review(review.id) == *id);
            let Some(post) = on_line.map(|it| &it.post).or(review.map(|it| &it.post)) else { continue };
            if discussion.has_answer(*id)? {
                continue;
            }
            if let Some(comment) = on_line.filter(|_| !is_reviewing) {
                let reply = self.forge.reply(&self.api, pull, comment, &marker(*id).sign(text))?;
                if !matches!(reply.status, 404 | 422) {
                    reply.check()?;
                    continue;
                }
            }
            let quoted = shortened(&first_line(&post.body).unwrap_or_default(), QUOTED_BYTES);
            self.post_once(pull, &marker(*id), &format!("> {quoted}\n\n{text}"))?;
        }
        Ok(())
    }

    /// A pull request whose `revision` differs after any review, even one in the second of its last change.
    pub fn pull_request_with_reviews(&self, number: u64) -> Result<PullRequest> {
        let mut pull = self.pull_request(number)?;
        let reviews: Vec<_> = self.reviews(number)?.iter().map(|it| (it.id, it.stance(), it.comments_count)).collect();
        pull.revision += &fingerprint(format!("{reviews:?}"));
        Ok(pull)
    }

    /// Someone with write access whose request for changes stands. It does until they approve or it is dismissed.
    pub(super) fn objector(&self, pull: u64) -> Result<Option<String>> {
        let reviews = self.reviews(pull)?;
        let verdicts = reviews.iter().filter(|review| !matches!(review.stance(), Stance::Draft | Stance::Comments));
        let latest: BTreeMap<_, _> = verdicts.map(|review| (&review.post.user.login, review)).collect();
        for (login, review) in latest {
            if review.stance() == Stance::AsksForChanges && self.is_trusted(&review.post)? {
                return Ok(Some(login.clone()));
            }
        }
        Ok(None)
    }

    fn reviews(&self, pull: u64) -> Result<Vec<Review>> {
        or_none(self.api.list(&format!("/pulls/{pull}/reviews")))
    }

    fn discussion(&self, pull: u64) -> Result<Discussion<'_>> {
        let reviews = self.reviews(pull)?;
        let on_lines = self.forge.line_comments(&self.api, pull, &reviews)?;
        let conversation = if reviews.is_empty() && on_lines.is_empty() { Vec::new() } else { self.comments(pull)? };
        let mut trusted = HashMap::new();
        for post in reviews.iter().map(|it| &it.post).chain(on_lines.iter().map(|it| &it.post)) {
            if !trusted.contains_key(&post.user.login) {
                trusted.insert(post.user.login.clone(), self.is_trusted(post)?);
            }
        }
        Ok(Discussion { client: self, reviews, on_lines, conversation, trusted })
    }
}

impl Discussion<'_> {
    fn requests(&self) -> Vec<ReviewComment> {
        let request = |id, post: &Post| ReviewComment {
            id,
            author: post.user.login.clone(),
            text: post.body.trim().into(),
            file: None,
            line: None,
            quote: None,
        };
        let is_request = |post: &Post| self.is_trusted(post) && !has_marker(&post.body) && !post.body.trim().is_empty();
        // The text of an approval asks for nothing, though its comments on lines may.
        let reviews = self.reviews.iter().filter(|it| it.stance() != Stance::Approves && self.stands(it));
        let whole = reviews.filter(|it| is_request(&it.post)).map(|it| request(CommentId::Review(it.id), &it.post));
        let on_lines = self.on_lines.iter().filter(|it| is_request(&it.post) && self.is_open(it));
        let on_lines = on_lines.map(|comment| {
            let plain = request(CommentId::Line(comment.id), &comment.post);
            ReviewComment {
                text: format!("{}{}", plain.text, self.thread_before(comment)),
                file: Some(comment.path.clone()),
                line: comment.line(),
                quote: comment.quote().map(Into::into),
                ..plain
            }
        });
        whole.chain(on_lines).collect()
    }

    /// It has been submitted and not dismissed, and its author has not approved since.
    fn stands(&self, review: &Review) -> bool {
        let later = self.reviews.iter().skip_while(|other| other.id != review.id).skip(1);
        let by_author: Vec<_> =
            later.filter(|it| it.post.user.login == review.post.user.login).map(Review::stance).collect();
        match review.stance() {
            Stance::Draft => false,
            _ if by_author.contains(&Stance::Approves) => false,
            // Gitea dismisses a request by itself when its author makes another.
            Stance::Dismissed => by_author.contains(&Stance::AsksForChanges),
            _ => true,
        }
    }

    fn is_open(&self, comment: &LineComment) -> bool {
        let review = self.reviews.iter().find(|review| Some(review.id) == comment.pull_request_review_id);
        comment.resolver.is_none() && review.is_none_or(|review| self.stands(review))
    }

    /// A reply such as "still wrong" means nothing without what it replies to.
    fn thread_before(&self, comment: &LineComment) -> String {
        let earlier = self.on_lines.iter().filter(|other| other.id < comment.id && comment.shares_thread_with(other));
        let earlier = earlier.filter(|other| self.is_trusted(&other.post)).map(|other| {
            let text = shortened(&restore(&without_markers(&other.post.body)), THREAD_BYTES);
            format!("\n\nEarlier in the thread: {text}")
        });
        earlier.collect()
    }

    fn has_answer(&self, id: CommentId) -> Result<bool> {
        for post in self.on_lines.iter().map(|comment| &comment.post).chain(&self.conversation) {
            if self.client.is_ours(post, &marker(id))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_trusted(&self, post: &Post) -> bool {
        self.trusted.get(&post.user.login) == Some(&true)
    }
}

fn marker(id: CommentId) -> Marker {
    Marker::new(&match id {
        CommentId::Review(number) => format!("review {number}"),
        CommentId::Line(number) => format!("line comment {number}"),
    })
}
