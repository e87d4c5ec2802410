use super::*;

fn record(text: &str, file: &str) -> Result<Record> {
    with(
        &Flags {
            namespace: "prod".into(),
            ..Flags::default()
        },
        text,
        file,
    )
    .map(|(record, _)| record)
}

fn with(flags: &Flags, text: &str, file: &str) -> Result<(Record, String)> {
    let Postmortem::New(mut record, account) = read(text, file, flags)? else {
        panic!("a draft")
    };
    assert_eq!(record.spec.document.take().as_deref(), Some(text.trim()));
    Ok((*record, account.join("\n")))
}

#[test]
fn flags_prevail_and_the_account_says_what_was_read_and_left() {
    let flags = Flags {
        namespace: "prod".into(),
        target: "shop".parse().ok(),
        date: "2026-04-01T00:00:00Z".parse().ok(),
        date_order: None,
    };
    let text =
        "# Outage\nService: cart\n\nDate: soon\n## Cause\nDNS\n## Conclusion\nA stale chart.";
    assert_eq!(
        with(&flags, text, "a.md").unwrap().1,
        "a.md: read as deploy/shop on 2026-04-01 (from --date), with root cause, 0 settings, 0 fixes; kept only as text: Conclusion\n\
             a.md: it names deploy/cart, and was imported as deploy/shop because of --target"
    );
}

#[test]
fn a_date_may_be_in_the_summary_or_the_timeline() {
    for body in [
        "## Summary\nOn Friday, March 6th, 2026, it was down.",
        "## Timeline\n|Time|Event|\n|-|-|\n|2026-03-06T10:00Z|Errors|",
        "## Timeline\n### 6 March 2026\n10:00 Errors",
    ] {
        assert_eq!(
            record(&format!("# Outage\nService: a\n{body}"), "a.md")
                .unwrap()
                .date(),
            "2026-03-06",
            "{body}"
        );
    }
}

#[test]
fn what_is_not_plainly_stated_fills_no_field() {
    let text = "# Outage\nService: a\n\nResolved at: 11:09\n\nTime to recovery: 30 minutes\n## Outcome\nNobody lost data.\n## Lessons learned\n\
            ### What went well\nSearch worked.\n## Lessons\n**Where we got lucky**\n\nIt was night.\n## Mitigation\nWe paged Operations.";
    let spec = record(text, "2026-03-06.md").unwrap().spec;
    assert_eq!(
        (spec.fixes, spec.lesson, spec.root_cause),
        ([].into(), None, None)
    );
    for body in [
        "## Action items\n### Service\nAdd tests",
        "## Deployment\nIt began",
        "Services: all of them",
        "Service: N/A",
    ] {
        let error = record(&format!("# Outage\n{body}"), "2026-03-06.md").unwrap_err();
        assert!(error.to_string().contains("it names no service"), "{body}");
    }
}

#[test]
fn layouts_of_one_postmortem_give_one_record() {
    let fixes = "- Raise retries (failed)\n- Restart (temporary, 9d)\n- Restore 30 s\n";
    let plain = format!(
        "---\ntitle: Double debits\nservice: payments\ndate: 2026-03-06\n---\n## Summary\nDebited twice.\n## Root cause\nRetries\noverlapped.\n## Fixes\n{fixes}## Lessons\nKeep 25 s."
    );
    let expected = record(&plain, "a.md").unwrap();
    assert_eq!(
        expected.spec.root_cause.as_deref(),
        Some("Retries overlapped.")
    );
    let sentences: Vec<_> = expected
        .spec
        .fixes
        .iter()
        .map(crate::api::Fix::sentence)
        .collect();
    assert_eq!(
        sentences,
        [
            "Raise retries did not work",
            "Restart helped for 9 days",
            "Restore 30 s worked"
        ]
    );

    let table = "| Action | Effect | Lasted |\n|-|-|-|\n| Raise retries | Failed | |\n| Restart | Temporary | 9d |\n| Restore 30 s | Worked | |\n";
    for (text, file) in [
        (
            format!(
                "Double debits\n===\n\n| Date | 6 March 2026 |\n|-|-|\n| **Service** | Payments |\n\n#### 1. WHAT HAPPENED\nDebited twice.\n#### Timeline\n| Time | Event |\n|-|-|\n| 17:40 | Deploy |\n#### Why it happened\nRetries overlapped.\n#### What we tried\n{table}#### What we learned\nKeep 25 s."
            ),
            "a.md",
        ),
        (
            format!(
                "# Double debits\n**Service:** deploy/payments\n\nDebited twice.\n\n**Root cause:** Retries overlapped.\n\n**Lesson**: Keep 25 s.\n\n**Resolution:**\n\n{fixes}"
            ),
            "2026-03-06-debits.md",
        ),
    ] {
        assert_eq!(record(&text, file).unwrap(), expected, "{text}");
    }
}

#[test]
fn a_task_that_is_open_has_not_worked_and_a_change_in_prose_is_kept() {
    let text = "# Outage\nService: a\n## Changes\nA smaller pool.\n## Fixes\n- [x] Restart\n- [ ] Add a queue";
    let spec = record(text, "2026-03-06.md").unwrap().spec;
    let sentences: Vec<_> = spec.fixes.iter().map(crate::api::Fix::sentence).collect();
    assert_eq!(sentences, ["Restart worked"]);
    assert_eq!(&*spec.outcome.detail.unwrap(), "A smaller pool.");
}

#[test]
fn what_is_missing_is_named_with_its_place() {
    assert_eq!(
        record("# Outage\nDate: 2026-03-06", "a.md")
            .unwrap_err()
            .to_string(),
        "a.md:1: it names no service; add one, or pass --target"
    );
    assert!(
            record("# Outage\n\nService: a\n\nDate: 03/06/2026", "a.md")
                .unwrap_err()
                .to_string()
                .starts_with("a.md:5: cannot read the date “03/06/2026” (correct it, or pass --date): the date could be")
        );
}

const HEAD: &str = "# Empty carts\n\nService: cart\nDate: 2026-03-06\n\n";

fn spec(body: &str) -> ExperienceSpec {
    record(&format!("{HEAD}{body}"), "a.md").unwrap().spec
}

#[test]
fn a_date_that_is_not_understood_is_named_and_no_other_is_taken() {
    let text = "# Outage\nService: a\n\nDate: March 16-18\n## Timeline\n2026-04-01 Review";
    let error = record(text, "a.md").unwrap_err().to_string();
    assert!(
        error
            .starts_with("a.md:4: cannot read the date “March 16-18” (correct it, or pass --date)"),
        "{error}"
    );
}

#[test]
fn a_line_may_hold_several_facts() {
    let text = "# Outage\n**Date:** 2026-03-06 14:00 | **Took:** 2 h | **Service:** cart";
    let record = record(text, "a.md").unwrap();
    assert_eq!(record.target().name, "cart");
    assert_eq!(record.spec.changed_at.to_string(), "2026-03-06T14:00:00Z");
}

#[test]
fn a_heading_is_read_however_it_is_decorated() {
    for heading in [
        "## :mag_right: Root cause",
        "## Root cause :mag:",
        "## 🔍 Root cause",
        "## ℹ️ Root cause",
        "## 3.1 Root cause",
        "## IV. Root cause",
        "## (b) Root cause",
        "## Part 2: Root cause",
        "##\u{a0}Root\u{a0}cause",
        "## \u{200b}Root  cause",
        "##Root cause",
        "## Root cause {#cause}",
        "## <a name=\"cause\"></a>Root cause",
        "## Root causes — five whys",
        "**:mag: Root cause:**",
    ] {
        let spec = spec(&format!("{heading}\n\nA small cache."));
        assert_eq!(
            spec.root_cause.as_deref(),
            Some("A small cache."),
            "{heading}"
        );
    }
}

#[test]
fn a_templates_prompt_fills_no_field() {
    for prompt in [
        "*Say here what finally\ncaused it.*",
        "_To be done before the meeting. Give the cause._",
        "*Why did it break?*",
        "> Describe what broke.",
        "[The technical reason]",
        "{{ cause }}",
        "<Your text here>",
        "(one or two sentences)",
        "- [Cause 1]",
        "<!-- The cause -->",
        "Describe the root cause. Name no one.",
        "What caused the incident?",
    ] {
        let unanswered = format!("## Root cause\n\n{prompt}\n\n");
        assert_eq!(spec(&unanswered).root_cause, None, "{prompt}");
        let cause = spec(&format!("{unanswered}A small cache.")).root_cause;
        assert_eq!(cause.as_deref(), Some("A small cache."), "{prompt}");
    }
    for body in [
        "## Root cause\n*Keep asking until nothing is left.*\nA small cache.",
        "## Root cause\n[The reason]\nA small cache.",
        "Root cause: [the reason]\n## Cause\nA small cache.",
    ] {
        assert_eq!(
            spec(body).root_cause.as_deref(),
            Some("A small cache."),
            "{body}"
        );
    }
}

#[test]
fn what_an_author_wrote_is_no_prompt() {
    for (written, lesson) in [
        ("*Size the cache.*", "Size the cache."),
        ("> Size the cache.", "Size the cache."),
        ("List the consumers first.", "List the consumers first."),
        ("What did we learn? To wait.", "What did we learn? To wait."),
        ("[Sizing](a.md) matters [1]", "Sizing matters [1]"),
    ] {
        let spec = spec(&format!("## Lesson\n{written}"));
        assert_eq!(spec.lesson.as_deref(), Some(lesson));
    }
    let draft = "---\nrecord: prod/a\n---\n## Lesson\nExplain the impact in each review.";
    let Postmortem::Draft(draft) = read(draft, "a.md", &Flags::default()).unwrap() else {
        panic!("no draft")
    };
    assert_eq!(
        &*draft.notes.lesson.unwrap(),
        "Explain the impact in each review."
    );
}

#[test]
fn lessons_are_read_in_any_layout_without_praise_luck_or_plans() {
    for body in [
        "## Lessons learned\n### What went well\n- Paging\n### What went wrong\n- Nobody sized the cache\n### Where we got lucky\n- Night",
        "## Lessons\n### What worked\n- Paging\n### What didn't work\n- Nobody sized the cache\n### Action items\n- Buy more",
        "## Lessons\n**What didn’t go well?**\n\nNobody sized the cache\n\n**What went well?**\n\nPaging",
        "## Lessons\n- What went well\n  - Paging\n- What could have gone better\n  - Nobody sized the cache",
        "## Lessons\n- **What went well:** Paging\n- **What went wrong:** Nobody sized the cache",
        "## Lessons for the next sale\n### 1. Capacity\nNobody sized the cache",
        "## Lessons\n### Nobody sized the cache",
        "## What went well\nPaging\n## What went wrong\nNobody sized the cache",
        "## Lessons\n|#|Lesson|Owner|\n|-|-|-|\n|1|Nobody sized the cache|Shop team|",
        "## Lessons\n|What went well|What went wrong|\n|-|-|\n|Paging|Nobody sized the cache|",
        "## Lessons\n|Kind|Note|\n|-|-|\n|Went well|Paging|\n|What went wrong|Nobody sized the cache|",
    ] {
        let spec = spec(body);
        assert_eq!(
            spec.lesson.as_deref(),
            Some("Nobody sized the cache"),
            "{body}"
        );
        assert_eq!(spec.fixes, [], "{body}");
    }
}

#[test]
fn a_page_that_lists_incidents_is_none() {
    let flags = Flags {
        target: "cart".parse().ok(),
        ..Flags::default()
    };
    for page in [
        "# Outages\n|Date|Title|\n|-|-|\n|2026-05-12|Stale results|\n|2026-03-06|Empty carts|",
        "# Outages\n|Date|Title|\n|-|-|\n|2026-05-12|[Stale results](b.md)|",
        "# Outages\n- 12 May 2026: Stale results\n- 6 March 2026: Empty carts",
        "---\ntitle: Outages\ndate: 2026-01-01\n---\n- [2026-05-12 Stale results](b.md)\n- [2026-03-06 Empty carts](a.md)",
        "# Outages\n## 2026-05-12 Stale results\n### Cause\nDNS\n## 2026-03-06 Empty carts\n### Cause\nA cache",
    ] {
        let error = with(&flags, page, "index.md").unwrap_err().to_string();
        assert!(
            error.starts_with("index.md:1: it is a list of incidents"),
            "{page}: {error}"
        );
    }
    for page in [
        "# Outage\nOn 6 March 2026 it broke.\n## Timeline\n- 2026-03-06 Errors\n- 2026-03-07 Calm",
        "# Outage\n|Date|Description|\n|-|-|\n|2026-03-06|Errors|\n|2026-03-07|Calm|\n## Cause\nDNS",
        "# Outage\nDate: 2026-03-06\n## Action items\n- 2026-04-01 Alert\n- 2026-05-01 Test",
        "# Outage\nService: cart\nDate: 2026-03-06\n## Related\n- [2026-01-05 Slow carts](a.md)",
    ] {
        assert_eq!(
            with(&flags, page, "index.md").unwrap().0.date(),
            "2026-03-06",
            "{page}"
        );
    }
}

#[test]
fn a_sentence_with_days_far_apart_gives_no_date() {
    for body in [
        "Date: Published 12 March 2026, incident on 6 March 2026",
        "## Summary\nA flag that we added on January 12, 2026 took search down on March 9, 2026.",
    ] {
        let refusal = record(&format!("# Outage\nService: a\n{body}"), "a.md").unwrap_err();
        assert!(format!("{refusal:#}").contains("--date"), "{refusal:#}");
    }
    let overnight = "# Outage\nService: a\n## Summary\nIt broke on 6 March 2026, and was mended on 7 March 2026.";
    assert_eq!(record(overnight, "a.md").unwrap().date(), "2026-03-06");
}

#[test]
fn praise_hides_no_lesson_beside_it_and_questions_are_none() {
    for (lessons, expected) in [
        (
            "1. What went well: fast detection.\n2. Never run eight workers.",
            Some("Never run eight workers."),
        ),
        (
            "| Went well | Went badly |\n|--|--|\n| Paging worked | No runbook existed |",
            Some("No runbook existed"),
        ),
        (
            "What went well? What could have gone better? What else?",
            None,
        ),
    ] {
        let text = format!("# Outage\nService: a\nDate: 2026-03-06\n## Lessons\n{lessons}");
        let lesson = record(&text, "a.md").unwrap().spec.lesson;
        assert_eq!(lesson.as_deref(), expected, "{lessons}");
    }
}
