//! Running independent checks side by side.

use crate::kept::{self, Evidence};
use anyhow::Result;
use std::sync::{Mutex, OnceLock};
use std::thread;
use std::time::Instant;

/// A title, and the check to run.
pub type Job<'a> = (String, Box<dyn Fn() -> Result<()> + Send + 'a>);

/// Keeps the jobs whose titles contain one of `parts`, or all if there is none.
pub fn keep_matching(jobs: &mut Vec<Job>, parts: &[String]) {
    jobs.retain(|(title, _)| parts.is_empty() || parts.iter().any(|part| title.contains(part)));
}

/// Runs the jobs on all cores, prints a line for each, and returns how many failed.
pub fn run_jobs(jobs: Vec<Job>) -> usize {
    side_by_side(jobs, cores(), |(title, job)| {
        let start = Instant::now();
        let (result, evidence) = kept::check(job);
        let seconds = start.elapsed().as_secs_f64();
        match (&result, evidence) {
            (Ok(()), Evidence::Fresh) => println!("ok     {seconds:6.1} s  {title}"),
            (Ok(()), Evidence::Kept) => println!("ok       (kept)  {title}"),
            (Err(fault), _) => println!("FAILED {seconds:6.1} s  {title}\n{fault:#}"),
        }
        usize::from(result.is_err())
    })
}

/// Runs `task` on each item, on all cores. Returns one of the errors, if there are any.
pub fn try_each<T: Send>(items: Vec<T>, task: impl Fn(T) -> Result<()> + Sync) -> Result<()> {
    let failure = OnceLock::new();
    side_by_side(items, cores(), |item| {
        if failure.get().is_none()
            && let Err(error) = task(item)
        {
            failure.get_or_init(|| error);
        }
        0
    });
    failure.into_inner().map_or(Ok(()), Err)
}

/// How many checks can run at once.
pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Gives the items in order to `threads` threads, and adds up what `task` returns.
pub fn side_by_side<T: Send>(
    items: Vec<T>,
    threads: usize,
    task: impl Fn(T) -> usize + Sync,
) -> usize {
    let threads = threads.min(items.len());
    let queue = Mutex::new(items.into_iter());
    let next = || queue.lock().expect("no task runs under the lock").next();
    let work = || std::iter::from_fn(next).map(&task).sum::<usize>();
    thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        workers.into_iter().map(|worker| worker.join().expect("a check panicked")).sum()
    })
}
