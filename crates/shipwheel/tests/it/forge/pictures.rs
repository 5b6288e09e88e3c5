//! Pictures that were uploaded to an issue.

use std::net::TcpListener;

use shipwheel_testkit::forge::GitHub;
use shipwheel_testkit::on_both_forges;

use super::*;
use crate::pictures::{COPY_PICTURE, PNG};

on_both_forges!(an_upload_reaches_dev_and_review_and_no_other_host_is_asked);

fn an_upload_reaches_dev_and_review_and_no_other_host_is_asked(forge: &dyn Forge) {
    let world = project(forge, COPY_PICTURE);
    issue(forge, "");
    let [picture, large, text] = [PNG, &[PNG, &vec![0; 3_700_000]].concat(), b"Sign in"].map(|it| forge.upload(1, it));
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    let elsewhere = format!("http://{}/attachments/1", other.local_addr().unwrap());
    let body = format!(r#"<img width="9" alt="Image" src="{picture}" /> ![]({large}) ![]({text}) ![]({elsewhere})"#);
    rewrite_issue(forge, &body);

    let ran = world.run(LOOP).exits(0);
    for role in ["dev", "review"] {
        assert_eq!(std::fs::read(world.log.join(format!("{role}.png"))).unwrap(), PNG);
        for (link, why) in
            [(&large, "it is larger than"), (&text, "it is not a PNG"), (&elsewhere, "only this forge's")]
        {
            let missing = format!("{link}: {why}");
            assert!(world.prompt(role, "1", 1).contains(&missing) && ran.stderr.contains(&missing), "{ran:?}");
        }
    }
    let name = picture.rsplit('/').next().unwrap();
    let requests = forge.site().proxy.take_requests();
    assert_eq!(requests.iter().filter(|it| it.contains("attachments/") && it.ends_with(name)).count(), 1);
    other.set_nonblocking(true).unwrap();
    assert!(other.accept().is_err());
}

#[test]
fn an_upload_that_the_token_cannot_read_is_had_by_its_signed_address() {
    let forge = GitHub::start();
    let world = project(&forge, COPY_PICTURE);
    issue(&forge, "");
    forge.upload(1, b"Another");
    rewrite_issue(&forge, &format!("![]({})", forge.upload(1, PNG)));
    forge.hide_uploads();
    world.run(LOOP).exits(0);
    assert_eq!(std::fs::read(world.log.join("dev.png")).unwrap(), PNG);
}

fn rewrite_issue(forge: &dyn Forge, body: &str) {
    forge.site().call(Person::Writer, "PATCH", "/issues/1", json!({"body": body}));
}
