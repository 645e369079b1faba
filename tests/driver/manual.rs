//! The commands in the README and the manual print what they show, and the links lead somewhere.

use std::path::Path;

use crate::transcripts::{pages, pages_that_need, play, prose_and_blocks};

#[test]
fn every_transcript_is_true() {
    let commands: usize = pages().iter().map(|page| play(page, &[], "")).sum();
    assert!(commands >= 30, "only {commands} commands were found");
}

#[test]
#[ignore = "needs pytest"]
fn the_transcripts_that_use_pytest_are_true() {
    for page in pages_that_need("pytest") {
        play(&page, &["pytest"], "");
    }
}

#[test]
#[ignore = "needs the crate registry, and builds a package"]
fn the_transcripts_that_use_cargo_are_true() {
    for page in pages_that_need("cargo") {
        play(&page, &["cargo"], "");
    }
}

fn prose(page: &Path) -> String {
    prose_and_blocks(page).into_iter().step_by(2).collect()
}

/// The anchors that GitHub gives to a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |line: &str| {
        let title = line.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' ')?;
        let words = title.to_lowercase().replace(' ', "-");
        Some(words.chars().filter(|&c| c.is_alphanumeric() || "-_".contains(c)).collect())
    };
    prose(page).lines().filter_map(anchor).collect()
}

#[test]
fn every_link_leads_to_a_file_and_its_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        let text = prose(&page);
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.starts_with("https:")) {
            let (name, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if name.is_empty() { page.clone() } else { page.with_file_name(name) };
            let has_anchor = || anchor.is_empty() || anchors(&target).iter().any(|a| a == anchor);
            if !(target.exists() && has_anchor()) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "broken links:\n{}", broken.join("\n"));
}
