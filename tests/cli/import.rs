use crate::{example, support::Shell};

/// A repository in which a timeout is lowered, reverted, and later an image is bumped.
fn repository() -> Shell {
    let shell = example("timeout");
    shell.ok(r#"git init -q repo; cd repo; mkdir app; echo '{{ not yaml: Deployment' >app/broken.yaml
        commit() { git add -A; GIT_COMMITTER_DATE="$1T12:00:00Z" git -c user.name=test -c user.email=test@example.com commit -qm "$2"; }
        cp ../old.yaml app/payments.yaml; commit 2026-03-01 'Add payments'
        cp ../new.yaml app/payments.yaml; commit 2026-03-20 'Shorten the timeout'
        cp ../old.yaml app/payments.yaml; commit 2026-03-21 'Revert "Shorten the timeout"'
        git mv app/payments.yaml app/moved.yaml; commit 2026-03-22 'Move a file'"#);
    shell
}

#[test]
fn a_revert_in_git_becomes_a_rollback_once() {
    let shell = repository();
    shell
        .ok("precedent import repo --dry-run --now 2026-03-23; [ ! -e records ]")
        .says("RolledBack")
        .says("Would write 3 resources")
        .says("skipped app/broken.yaml at");
    shell
        .ok("precedent import repo --to records --now 2026-03-23")
        .says("Wrote 3 resources");
    shell
        .ok("precedent import repo/app --to records --now 2026-03-23")
        .says("Wrote 0 resources; 3 already there");
    shell
        .ok("precedent import repo --to records --now 2026-04-01")
        .says("Wrote 1 resource; 2 already there");
    shell
        .ok("precedent check -f new.yaml --old old.yaml --history records --now 2026-04-01")
        .says("Verdict: Canary")
        .says("rolled back before");
    shell
        .ok("precedent ask 'shorten the timeout' --history records")
        .says("Shorten the timeout (");
}

#[test]
fn a_git_log_becomes_steps_to_replay() {
    repository()
        .ok("precedent import repo --steps | precedent replay -")
        .says("Summary: of 4 steps");
}

#[test]
fn a_folder_of_postmortems_and_sheets_is_read_and_what_is_skipped_is_said() {
    let shell = example("timeout");
    shell.write(
        "notes/2026-03-06-debits.md",
        "# Double debits\r\n\r\nService: payments\r\n\r\n## What changed\r\n- `GATEWAY_RETRY_TIMEOUT_MS`: 30000 → 8000\r\n## Cause\r\nUse redis://:hunter2@cache",
    );
    shell.write("notes/README.md", "# Our postmortems");
    shell.write(
        "notes/incidents.csv",
        "Date;Service;Summary\n25/03/2026;search;Stale results\n;search;No date\n",
    );
    shell
        .ok("precedent import notes -n prod --to records")
        .says("Wrote 2 resources; 0 already there; 2 skipped")
        .says("notes/README.md:1: it names no service")
        .says("notes/incidents.csv:3: it has no date");
    shell
        .run("precedent check -f new.yaml --old old.yaml --history records --now 2026-04-01")
        .exits(1)
        .says("was reported as failed here on 2026-03-06")
        .never_says("hunter2");
    shell
        .run("precedent import notes/README.md --to records")
        .exits(2)
        .says("found nothing to import");
}

#[test]
fn what_a_git_log_cannot_show_is_said() {
    let shell = repository();
    shell.write(
        "repo/app/kustomization.yaml",
        "images: [{name: payments, newTag: v2}]",
    );
    shell.ok(
        "cd repo; git add -A; git -c user.name=test -c user.email=test@example.com commit -qm Bump",
    );
    shell
        .ok("git clone -q --depth 1 file://$PWD/repo shallow; precedent import shallow --dry-run")
        .says("skipped app/kustomization.yaml:1: its images, patches and generators")
        .says("git fetch --unshallow");
}

#[test]
fn incidents_of_one_title_stay_apart_and_none_is_added_twice() {
    let shell = Shell::new();
    shell.write(
        "a.csv",
        "date,service,title,cause\n2026-03-06,a,Errors,DNS\n2026-03-06,a,Errors,A certificate\n",
    );
    shell
        .ok("precedent import a.csv --to records")
        .says("Wrote 2 resources");
    shell
        .ok("precedent import a.csv --to records")
        .says("Wrote 0 resources; 2 already there")
        .never_says("differs");
    shell
        .ok("precedent export --history records -o csv >b.csv; precedent import b.csv --to records")
        .says("Wrote 0 resources; 2 already there");
    shell
        .ok("sed -i s/DNS/BGP/ a.csv; precedent import a.csv --to records")
        .says("differs from its source");
}

#[test]
fn an_unedited_draft_changes_nothing_and_an_edited_one_lands_on_its_record() {
    let shell = example("timeout");
    shell.ok("precedent import history.yaml --to records; precedent postmortem prod/payments-7c1d9e02 --history records >draft.md");
    shell
        .ok("precedent import draft.md --to records")
        .says("Wrote 0 resources");
    shell
        .ok("sed -i 's/25 s or more/20 s or more/; s/^- Raise.*/&\\n- Add a queue (temporary, 2 days)/' draft.md; precedent import draft.md --to records")
        .says("Wrote 1 resource");
    shell
        .ok("precedent explain prod/payments-7c1d9e02 --history records")
        .says("20 s or more")
        .says("Add a queue helped for 2 days")
        .says("idempotency key worked");
    shell.ok("[ $(precedent history --history records -o json | jq length) = 2 ]");
}
