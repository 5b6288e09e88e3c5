//! Markdown from issues and models, as HTML that can run nothing and load nothing.

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Alignment, CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use shipwheel_core::text::head;
use url::Url;

const TEXT_BYTES: usize = 512 << 10;

pub fn prose(text: &str) -> Markup {
    let options = Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS | Options::ENABLE_STRIKETHROUGH;
    let mut links_kept = Vec::new();
    let events = Parser::new_ext(head(text, TEXT_BYTES), options).filter_map(|event| {
        Some(match event {
            Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
            Event::Start(Tag::Image { .. }) | Event::End(TagEnd::Image) => return None,
            Event::Start(Tag::Link { ref dest_url, .. }) => {
                links_kept.push(is_safe_link(dest_url));
                links_kept.last()?.then_some(event)?
            }
            Event::End(TagEnd::Link) => links_kept.pop()?.then_some(event)?,
            // A fence's language would become a class, and a column's alignment a style.
            Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
            Event::Start(Tag::Table(columns)) => Event::Start(Tag::Table(vec![Alignment::None; columns.len()])),
            Event::Start(Tag::Heading { level, .. }) => {
                Event::Start(Tag::Heading { level: demoted(level), id: None, classes: Vec::new(), attrs: Vec::new() })
            }
            Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(demoted(level))),
            other => other,
        })
    });
    let mut rendered = String::new();
    pulldown_cmark::html::push_html(&mut rendered, events);
    html! {
        .prose {
            (PreEscaped(rendered))
            @if text.len() > TEXT_BYTES { p.muted { "The text is cut at " (TEXT_BYTES >> 10) " kB." } }
        }
    }
}

pub fn is_safe_link(link: &str) -> bool {
    // A browser reads `http:path` as relative to this page.
    link.contains("://") && Url::parse(link).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}

/// The first two levels are the page's own.
fn demoted(level: HeadingLevel) -> HeadingLevel {
    HeadingLevel::try_from(level as usize + 2).unwrap_or(HeadingLevel::H6)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_images_and_unsafe_links_become_text() {
        for (source, expected) in [
            ("<script>x()</script>", "<pre><code>&lt;script&gt;x()&lt;/script&gt;</code></pre>"),
            ("a Vec<b onclick=x>", "<p>a Vec&lt;b onclick=x&gt;</p>"),
            ("![alt](https://example.com/a.png)", "<p>alt</p>"),
            ("[a](javascript:x()) [b](JaVa&#115;cript://%0ax()) [c](data:text/html,x)", "<p>a b c</p>"),
            ("[a](/answer) [b](//example.com) [c](http:answer)", "<p>a b c</p>"),
            ("[![a](x)](https://example.com)", "<p><a href=\"https://example.com\">a</a></p>"),
            ("```x\tbutton\nyes\n```", "<pre><code>yes\n</code></pre>"),
            ("# Title", "<h3>Title</h3>"),
        ] {
            assert_eq!(prose(source).into_string(), format!("<div class=\"prose\">{expected}\n</div>"));
        }
    }
}
