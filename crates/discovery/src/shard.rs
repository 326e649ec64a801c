//! Which replica a target belongs to, by rendezvous hashing.
//!
//! Each replica scores each group for all replicas, and the best score wins. So they agree with no talk between them,
//! and one more replica takes only the groups for which it scores best.

use gleaner_config::Shard;
use gleaner_template::digest;

use crate::{Error, Process};

/// This process's part of a pipeline's targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Share {
    index: u32,
    replicas: u32,
}

impl Share {
    pub(crate) const ALL: Self = Self { index: 0, replicas: 1 };

    /// An ordinal beyond the replicas gets nothing: that pod is on its way out, or ahead of its configuration.
    pub(crate) fn of(Shard { replicas, index }: Shard, process: &dyn Process) -> Result<Self, Error> {
        let ordinal = || {
            let host = process.variable("HOSTNAME")?;
            host.split('.').next()?.rsplit_once('-')?.1.parse().ok()
        };
        let missing =
            || Error::new("`shard` needs an `index`, as `HOSTNAME` does not end in one like a StatefulSet's pod");
        Ok(Self { index: index.or_else(ordinal).ok_or_else(missing)?, replicas })
    }

    pub(crate) fn is_empty(self) -> bool {
        self.index >= self.replicas
    }

    pub(crate) fn owns(self, key: &str) -> bool {
        self.index == if self.replicas == 1 { 0 } else { owner(key, self.replicas) }
    }
}

/// Replicas of different versions run side by side in a rolling update, so this must never change.
fn owner(key: &str, replicas: u32) -> u32 {
    let seed = digest(key);
    // The n-th output of SplitMix64.
    let score = |&replica: &u32| {
        let z = seed.wrapping_add(0x9e37_79b9_7f4a_7c15_u64.wrapping_mul(u64::from(replica) + 1));
        let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    };
    (0..replicas).max_by_key(score).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    const TARGETS: usize = 6000;

    #[test]
    fn each_target_has_one_owner_and_a_new_replica_takes_only_its_part() {
        let keys: Vec<_> = (0..TARGETS).map(|n| format!("shop/web-{n}")).collect();
        for replicas in [1, 2, 3, 9] {
            let (mut counts, mut moved) = (vec![0; replicas as usize], 0);
            for key in &keys {
                let owners: Vec<_> = (0..replicas).filter(|&index| Share { index, replicas }.owns(key)).collect();
                let [before] = owners[..] else { panic!("{key} belongs to {owners:?}") };
                let after = owner(key, replicas + 1);
                assert!(after == before || after == replicas, "{key} moves between old replicas");
                counts[before as usize] += 1;
                moved += usize::from(after != before);
            }
            let is_about =
                |count: usize, parts: u32| count.abs_diff(TARGETS / parts as usize) < TARGETS / parts as usize / 8;
            assert!(counts.iter().all(|&count| is_about(count, replicas)), "{counts:?}");
            assert!(is_about(moved, replicas + 1), "{moved} move from {replicas} replicas");
        }
    }

    #[test]
    fn the_owners_are_the_same_in_every_version() {
        assert_eq!(["", "shop/web-0", "shop/web-1", "печь"].map(|key| owner(key, 1000)), [1, 520, 51, 762]);
    }

    #[test]
    fn the_index_is_given_or_is_the_ordinal_of_the_host() {
        let of = |index, host| {
            Share::of(Shard { replicas: 3, index }, &Machine::with(&[("HOSTNAME", host)])).map(|it| it.index).ok()
        };
        assert_eq!(
            [of(Some(1), "a-2"), of(None, "a-1-2"), of(None, "a-7.b-1.svc"), of(None, "a2")],
            [Some(1), Some(2), Some(7), None]
        );
        assert!(!Share { index: 7, replicas: 1 }.owns("a"));
    }
}
