//! A design has to answer the lessons that bear on it.

use super::lesson::Lesson;
use crate::planning::design::LessonResponse;
use crate::text::one_line;

const HEADING: &str = "\n## Answers to the Project's Lessons\n";

/// The design with its answers written into it, or what is wrong with it. `shown` are the lessons in the brief, each with
/// whether it concerns what was asked for. One is relevant if it does, if the design names its paths, or if it has none.
pub fn answered(design: &str, responses: &[LessonResponse], shown: &[(&Lesson, bool)]) -> Result<String, String> {
    let design = without_answers(design);
    let (mut answers, mut unanswered) = (String::new(), Vec::new());
    for (lesson, concerns) in shown {
        let mut given = responses.iter().filter(|answer| lesson.goes_by(&answer.lesson));
        match given.find(|answer| answer.response.contains(char::is_alphanumeric)) {
            Some(answer) => answers += &format!("- `{}`: {}\n", lesson.name, one_line(&answer.response)),
            None if *concerns || lesson.paths.is_empty() || lesson.concerns(&[], &design) => {
                unanswered.push(lesson.name.as_str());
            }
            None => {}
        }
    }
    match (unanswered.is_empty(), answers.is_empty()) {
        (false, _) => Err(format!("`lessons` has no response to: {}", unanswered.join(", "))),
        (true, true) => Ok(design),
        (true, false) => Ok(format!("{}\n{HEADING}\n{answers}", design.trim_end())),
    }
}

/// A revision may have copied the answers of the design that it revises.
fn without_answers(design: &str) -> String {
    let Some((before, rest)) = design.split_once(HEADING) else { return design.into() };
    format!("{before}{}", rest.find("\n#").map_or("", |next| &rest[next..]))
}
