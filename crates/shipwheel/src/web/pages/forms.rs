//! The forms that act. Each has an id of its own, under which the browser keeps what is typed in it.

use maud::{Markup, html};
use shipwheel_core::events::Outcome;
use shipwheel_core::intervention::{self, Intervention};
use shipwheel_core::item::Item;
use shipwheel_core::task::Standing;
use shipwheel_core::text::{one_line, short_fingerprint};
use shipwheel_engine::config::TrackerKind;

use super::view::View;

pub const TEXT_CHARACTERS: usize = 20_000;

/// One of the actions in `web::actions`, on an item or on nothing.
pub struct Form<'a> {
    pub view: &'a View<'a>,
    pub action: &'a str,
    pub item: Option<&'a Item>,
    /// The finding, line, lesson or amendment that it is about.
    pub subject: &'a str,
}

impl<'a> Form<'a> {
    pub fn new(view: &'a View, action: &'a str) -> Self {
        Self { view, action, item: None, subject: "" }
    }

    pub fn on(self, item: &'a Item) -> Self {
        Self { item: Some(item), ..self }
    }

    pub fn about(self, subject: &'a str) -> Self {
        Self { subject, ..self }
    }

    pub fn with(&self, fields: &Markup) -> Markup {
        let id = self.id();
        html! {
            form.act #(id) method="post" action=(self.view.address.to("/do", &[])) {
                (hidden(self.view, &id))
                input type="hidden" name="action" value=(self.action);
                @if let Some(item) = self.item { input type="hidden" name="key" value=(item.key); }
                @if !self.subject.is_empty() { input type="hidden" name="subject" value=(self.subject); }
                (fields)
            }
        }
    }

    /// Only a button, which asks `question` first unless that is empty.
    pub fn button(&self, label: &str, question: &str) -> Markup {
        self.with(&html! { button data-confirm=[Some(question).filter(|it| !it.is_empty())] { (label) } })
    }

    /// Shows only its label until it is opened.
    pub fn folded(&self, label: &str, fields: &Markup) -> Markup {
        html! { details.fold #{ "fold-" (self.id()) } { summary.button { (label) } (self.with(fields)) } }
    }

    fn id(&self) -> String {
        let key = self.item.map_or("", |item| item.key.as_str());
        format!("form-{}", short_fingerprint(format!("{} {key} {}", self.action, self.subject)))
    }
}

/// Says which form was sent, and where to come back to.
pub fn hidden(view: &View, id: &str) -> Markup {
    html! {
        input type="hidden" name="form" value=(id);
        input type="hidden" name="from" value=(view.address.place());
    }
}

pub fn text_box(name: &str, label: &str, is_required: bool) -> Markup {
    html! {
        textarea name=(name) rows="3" required[is_required] maxlength=(TEXT_CHARACTERS) aria-label=(label)
            placeholder=(label) {}
    }
}

/// The item, as a question that confirms an action names it.
pub fn named(item: &Item) -> String {
    format!("{} “{}”", item.task.id, one_line(&item.task.title))
}

/// Whatever the core would let a person do to the item now.
pub fn for_item(view: &View, item: &Item) -> Markup {
    let allows = |intervention| intervention::apply(item, intervention).is_ok();
    let (form, id) = (|action| Form::new(view, action).on(item), &item.task.id);
    html! {
        .acts {
            @if item.is_revert() && allows(Intervention::Retry) {
                (form("retry").button("Retry", ""))
            } @else if allows(Intervention::Retry) {
                (form("retry").folded("Retry", &html! {
                    (text_box("text", "What dev should do differently, if anything", false))
                    button.primary { "Retry " (id) }
                }))
            }
            @if item.has_dev() && item.outcome.is_none() && allows(Intervention::Steer("any".into())) {
                (form("steer").folded("Steer", &html! {
                    (text_box("text", "What dev should know, or do differently", true))
                    button.primary { "Steer " (id) }
                }))
            }
            @if item.has_shipped() {
                (form("revert").button("Revert", &format!("Revert {}? That runs the checks, and may take a while.", named(item))))
            } @else if !matches!(item.outcome, Some(Outcome::Skipped { .. } | Outcome::AlreadyDone { .. })) && item.task.standing == Standing::Open {
                (form("skip").button("Skip", &format!("Skip {}? Its work stays on its branch.", named(item))))
            }
        }
    }
}

/// `id` is that of an open finding or an unmet criterion.
pub fn waiver(view: &View, item: &Item, id: &str) -> Markup {
    let question = format!("Let {} past {id}?", named(item));
    let fields =
        html! { (text_box("text", "Your reason", true)) button.primary data-confirm=(question) { "Waive " (id) } };
    let is_allowed = intervention::apply(item, Intervention::Waive { finding: id.into(), why: "any".into() }).is_ok();
    html! { @if is_allowed { .acts { (Form::new(view, "waive").on(item).about(id).folded("Waive", &fields)) } } }
}

pub fn for_project(view: &View) -> Markup {
    let lands = match view.watch.project.config.tracker.kind {
        TrackerKind::Local => "lands what passes",
        _ => "pushes what passes to the forge",
    };
    html! {
        .acts #run {
            @if view.is_running {
                (Form::new(view, "stop").button("Stop the run", "Stop the run? Its work is kept, and the next run carries on."))
            } @else {
                (Form::new(view, "start").folded("Start a run", &html! {
                    label { input type="checkbox" name="hold"; " Hold every item for me before it lands" }
                    label { input type="checkbox" name="watch"; " Keep running, and take new issues" }
                    button.primary data-confirm={ "Start a run? It pays for agents, and " (lands) "." } { "Start" }
                }))
            }
            (Form::new(view, "add").folded("Add an issue", &html! {
                input type="text" name="text" required aria-label="Title" placeholder="Title";
                (text_box("body", "Details; checkboxes are criteria", false))
                input type="text" name="after" aria-label="After these issues" placeholder="After these issues, such as 3, 4";
                button.primary { "Add" }
            }))
        }
    }
}
