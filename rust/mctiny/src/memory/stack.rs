//! Erasing what a call leaves on the stack.

use super::registers;
use mctiny_core::kernels::secrecy::wipe_uninit;
use std::mem::MaybeUninit;

/// More than any step uses, as a test measures.
pub const ERASED_BYTES: usize = 56 << 10;

/// Runs `work`, then overwrites the stack that it used and the vector registers. Its result must
/// hold no secret inline. It does so after a panic too.
pub fn erased_after<T>(work: impl FnOnce() -> T) -> T {
    let _erasure = Erasure;
    in_own_frame(work)
}

struct Erasure;

impl Drop for Erasure {
    #[inline(always)]
    fn drop(&mut self) {
        overwrite_stack();
        registers::clear();
    }
}

/// The area starts uninitialised, since zeros for its initial value would be a second pass over it.
#[inline(never)]
fn overwrite_stack() {
    let mut area = [MaybeUninit::uninit(); ERASED_BYTES];
    wipe_uninit(&mut area);
}

#[inline(never)]
fn in_own_frame<T>(work: impl FnOnce() -> T) -> T {
    work()
}

#[cfg(test)]
#[allow(unsafe_code)]
mod tests {
    use super::*;
    use crate::{Key, kem, params};
    use std::hint::black_box;

    /// How far below the caller `work` writes.
    fn depth_of(work: impl FnOnce()) -> usize {
        const AREA: usize = 512 << 10;
        let bottom = in_own_frame(|| black_box(&mut [0xa5_u8; AREA]).as_ptr().expose_provenance());
        let top = black_box(&raw const bottom).addr();
        in_own_frame(work);
        // SAFETY: the area is mapped, and was written above.
        let painted = |at: &usize| unsafe { (*at as *const u8).read_volatile() } == 0xa5;
        top - (bottom..top).find(|at| !painted(at)).unwrap()
    }

    #[test]
    fn a_panic_leaves_nothing_on_the_stack() {
        const MARK: u8 = 0xc3;
        let marks_left = |erases: bool| {
            let place = std::cell::Cell::new(0);
            let work = || {
                let mut area = [MARK; 32 << 10];
                place.set(black_box(&mut area).as_ptr().expose_provenance());
                std::panic::resume_unwind(Box::new(()));
            };
            let run = || if erases { erased_after(work) } else { in_own_frame(work) };
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)).unwrap_err();
            // SAFETY: the area is mapped, and was written above.
            let marked = |at: &usize| unsafe { (*at as *const u8).read_volatile() } == MARK;
            (place.get()..place.get() + (16 << 10)).filter(marked).count()
        };
        assert_eq!([false, true].map(marks_left), [16 << 10, 0]);
    }

    #[test]
    fn ml_kem_stays_within_the_erased_part() {
        use mctiny_core::hybrid::MlKem;
        let (kem, mut key, mut ciphertext) = (crate::mlkem::MlKem768, [0; _], [0; _]);
        let depth = depth_of(|| {
            kem.public_key(&Default::default(), &mut key);
            kem.encapsulate(&key, &Key::default(), &mut ciphertext).unwrap();
            kem.decapsulate(&Default::default(), &ciphertext, &mut key);
        });
        assert!((4 << 10..ERASED_BYTES - (12 << 10)).contains(&depth), "{depth}");
    }

    #[cfg(feature = "cli")]
    #[test]
    fn an_authoritys_key_stays_within_the_erased_part() {
        use crate::record::signing::SigningKey;
        let draft = mctiny_testkit::records::Draft::default();
        let depth = depth_of(|| {
            let key = SigningKey::generate().unwrap();
            key.sign(&draft.record(&(*key.authority().public_key()).into())).unwrap();
        });
        println!("signing takes {depth} bytes of stack");
        assert!((4 << 10..ERASED_BYTES - (12 << 10)).contains(&depth), "{depth}");
    }

    #[test]
    fn the_kems_stay_within_the_erased_part() {
        let seed = Key::from(&[1; 32]);
        for set in params::SETS {
            let depth = depth_of(|| {
                let (public, secret) = kem::generate(&set.kem, &seed).unwrap();
                let (ciphertext, _) = public.encapsulate(&seed).unwrap();
                secret.prepare().decapsulate(&ciphertext).unwrap();
                secret.decapsulate_once(crate::Backend::best(), &ciphertext).unwrap();
            });
            assert!((4 << 10..ERASED_BYTES - (12 << 10)).contains(&depth), "{}: {depth}", set.name);
        }
    }
}
