//! The calls that read many paths at once, each with a result of its own.

use moltbot_broker::{Error, Heads, Run};
use moltbot_sandbox::calls::{Answer, Fault, HEAD_BYTES, MAX_BATCH, MAX_NEEDLE_BYTES};

use super::entry;

pub(super) async fn read_dirs(run: &Run, mut paths: Vec<String>) -> Result<Answer, Error> {
    paths.truncate(MAX_BATCH);
    let lists = run.read_dirs(paths).await?.into_iter();
    let lists: Vec<Result<Vec<_>, _>> =
        lists.map(|list| list.map(|list| list.into_iter().map(entry).collect()).map_err(fault)).collect();
    Ok(Answer::json(lists))
}

pub(super) async fn read_files(
    run: &Run,
    mut paths: Vec<String>,
    needles: Option<Vec<Vec<u8>>>,
) -> Result<Answer, Error> {
    paths.truncate(MAX_BATCH);
    let needles =
        needles.filter(|all| all.iter().map(|one| one.len().max(1)).sum::<usize>() <= MAX_NEEDLE_BYTES);
    let Heads { lengths, bytes } = run.read_heads(paths, HEAD_BYTES, needles).await?;
    let lengths: Vec<_> = lengths.into_iter().map(|length| length.map_err(fault)).collect();
    Ok(Answer::new(lengths, bytes))
}

fn fault(error: Error) -> Fault {
    Fault::new(error.code(), error.to_string())
}
