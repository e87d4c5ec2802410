use anyhow::Result;

use super::{Global, print::Page, report::notes};
use crate::{
    desk::{Subject, amend::Amendment},
    text,
};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  precedent outcome deploy/payments --result failed --detail 'Customers were debited twice'
  precedent outcome payments-7c1d9e02 --lesson 'Keep the timeout at 25 s or more'
  precedent outcome payments-7c1d9e02 --fix 'Restart the gateway' --lasted 9d
  precedent outcome payments-7c1d9e02 --dismiss 'The database was down'")]
pub struct Args {
    /// A record, or deploy/NAME: its newest change for --result, and otherwise its newest failure
    subject: Subject,
    #[command(flatten)]
    amendment: Amendment,
}

pub async fn run(global: &Global, Args { subject, amendment }: Args) -> Result<()> {
    let (desk, world) = global.records().await?;
    desk.client()?;
    let record = subject.find(&world.history, &desk.namespace, |records| amendment.choose(records))?;
    let stored = desk.save(Some(record.clone()), amendment.apply(record, desk.user().await, desk.now())?).await?;
    global.show(&stored, |record| {
        let mut page = Page::default();
        page.heading(&text::line(&format!("{} updated: {}, {}", record.name, record.title(), record.spec.outcome)));
        page.lines("notes", notes(record));
        page.lines("cleared", record.spec.cleared.iter().filter_map(|cleared| cleared.reason.as_ref()));
        page.finish()
    })
}
