use super::*;
use alloc::collections::BTreeSet;
use alloc::vec;

fn filter(tickets: usize) -> ReplayFilter {
    ReplayFilter::new(tickets, 4, [1; _]).unwrap()
}

/// A grant without a promise, after all that have one.
fn brief(filter: &mut ReplayFilter) -> Grant {
    core::iter::repeat_with(|| filter.grant()).find(|grant| grant.life == 0).unwrap()
}

#[test]
fn no_ticket_gets_in_twice_and_every_promise_is_kept() {
    for tickets in [64, 1000, 5000] {
        let (mut filter, mut granted, mut used) = (filter(tickets), vec![], BTreeSet::new());
        let (mut now, mut seen) = (Duration::ZERO, [0; 3]);
        for step in 0..10 * tickets {
            let [pause, back, low, high, ..] =
                mctiny_kernels::hash_public(&(tickets << 20 | step).to_le_bytes());
            now += Duration::from_secs(pause.into()) / (4 * tickets as u32);
            filter.set_time(now);
            granted.push((filter.grant(), now));
            let reach = if back < 128 { tickets } else { granted.len() }.min(granted.len());
            let age = usize::from(u16::from_le_bytes([low, high])) % reach;
            let (Grant { serial, life }, born) = granted[granted.len() - 1 - age];
            let is_owed = match life {
                0 => age < tickets,
                _ => now < born + Duration::from_secs(life.into()),
            };
            match filter.admit(serial) {
                Admission::Fresh => assert!(used.insert(serial), "{serial} got in twice"),
                Admission::Lost => assert!(used.contains(&serial), "{serial} was not delivered"),
                other => assert!(other == Admission::Forgotten && !is_owed, "{other:?}"),
            }
            filter.end_work(serial);
            seen[if is_owed { usize::from(life > 0) } else { 2 }] += 1;
        }
        assert!(seen.iter().all(|&count| count > tickets / 10), "{seen:?}");
    }
}

#[test]
fn a_flood_of_ten_times_the_size_ends_the_promises_only_until_those_given_have_run_out() {
    let mut filter = filter(6400);
    let (idle, hasty) = (filter.grant(), brief(&mut filter));
    assert!((0..64_000).all(|_| filter.grant().life == 0));
    assert_eq!(filter.admit(hasty.serial), Admission::Forgotten);
    assert_eq!((idle.life, filter.admit(idle.serial)), (90, Admission::Fresh));
    let lives = [89, 90].map(|seconds| {
        filter.set_time(Duration::from_secs(seconds));
        filter.grant().life
    });
    assert_eq!(lives, [0, 90]);
}

#[test]
fn a_copy_meets_silence_then_the_same_reply_and_then_word_that_it_is_gone() {
    let mut filter = filter(6400);
    let [ticket, next] = [(); 2].map(|()| filter.grant().serial);
    assert_eq!(filter.admit(ticket), Admission::Fresh);
    assert_eq!(filter.admit(ticket), Admission::Working);
    filter.finish(ticket, next, b"sealed");
    filter.acknowledge(ticket);
    assert_eq!(filter.admit(ticket), Admission::Kept(b"sealed"));
    filter.acknowledge(next);
    assert_eq!(filter.admit(ticket), Admission::Lost);
}

#[test]
fn a_released_ticket_gets_in_again_and_frees_no_other_that_has_taken_its_bit() {
    let mut filter = filter(64);
    let old = brief(&mut filter).serial;
    for _ in 0..2 {
        assert_eq!(filter.admit(old), Admission::Fresh);
        filter.release(old);
    }
    let heir = (0..64).map(|_| filter.grant().serial).last().unwrap();
    assert_eq!(filter.admit(heir), Admission::Fresh);
    filter.release(old);
    assert_eq!(filter.admit(heir), Admission::Working);
}

#[test]
fn messages_that_never_get_a_reply_take_no_more_room_and_still_get_in_only_once() {
    let mut filter = filter(6400);
    let serials = [(); 40].map(|()| filter.grant().serial);
    serials.iter().for_each(|&serial| assert_eq!(filter.admit(serial), Admission::Fresh));
    assert_eq!(filter.admit(serials[0]), Admission::Lost);
    assert_eq!(filter.admit(serials[39]), Admission::Working);
    assert_eq!(filter.at_work.capacity(), 4);
}

#[test]
fn a_number_that_has_not_been_given_out_is_refused_and_marks_nothing() {
    let mut filter = filter(64);
    let last = brief(&mut filter).serial;
    for serial in [last + 2, last + 128, u64::MAX, u64::MAX - 1] {
        assert_eq!(filter.admit(serial), Admission::Forgotten);
    }
    assert_eq!(filter.admit(last), Admission::Fresh);
}
