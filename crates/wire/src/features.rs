//! What each release of the daemon understands.

/// What may be sent to one daemon. A keyword that it does not know ends the plugin's run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Features {
    /// `HOST` and `HOST_DEFINE`.
    pub hosts: bool,
    /// `CONFIG`. Without it, nobody sends `enable`.
    pub dyncfg: bool,
    /// The `userconfig` command of `CONFIG`.
    pub userconfig: bool,
    /// Dimensions with `type=float`. Without them, the daemon cuts a value at its decimal point.
    pub floats: bool,
    /// `FUNCTION_DEL`.
    pub function_del: bool,
    /// The most bytes in a chart's `type.id`.
    pub max_id: usize,
}

/// Major and minor number. No feature has arrived in a patch release.
type Release = (u32, u32);

const OLDEST: Release = (1, 37);

impl Features {
    /// What the newest daemon understands.
    pub const NEWEST: Self = Self::since((u32::MAX, 0));

    /// Reads the value of `NETDATA_VERSION`, such as `v1.37.1` or `v2.10.0-354-nightly`.
    ///
    /// A nightly counts as the release that it names, since it may lack the next one's features. Text that cannot be
    /// read counts as the oldest daemon. With no version at all, no daemon started us, and nothing is held back.
    pub fn of(netdata_version: Option<&str>) -> Self {
        netdata_version.map_or(Self::NEWEST, |text| Self::since(release(text).unwrap_or(OLDEST)))
    }

    const fn since(release: Release) -> Self {
        const fn has((major, minor): Release, first: Release) -> bool {
            major > first.0 || (major == first.0 && minor >= first.1)
        }
        Self {
            hosts: has(release, (1, 39)),
            dyncfg: has(release, (1, 45)),
            userconfig: has(release, (1, 46)),
            floats: has(release, (2, 10)),
            function_del: has(release, (2, 11)),
            max_id: match (has(release, (1, 45)), has(release, (1, 39))) {
                (true, _) => 1199,
                (false, true) => 999,
                (false, false) => 199,
            },
        }
    }
}

fn release(text: &str) -> Option<Release> {
    let mut numbers = text.trim().trim_start_matches('v').split(['.', '-']);
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_feature_starts_with_its_release() {
        #[rustfmt::skip]
        let cases = [
            // hosts, dyncfg, userconfig, floats, function_del
            (Some("v1.37.1"),             [0, 0, 0, 0, 0], 199),
            (Some("v1.38.1-500-nightly"), [0, 0, 0, 0, 0], 199),
            (Some("v1.39.0"),             [1, 0, 0, 0, 0], 999),
            (Some("1.45.6"),              [1, 1, 0, 0, 0], 1199),
            (Some("v1.46.0"),             [1, 1, 1, 0, 0], 1199),
            (Some("v2.9.0-80-nightly"),   [1, 1, 1, 0, 0], 1199),
            (Some("v2.10.0-354-nightly"), [1, 1, 1, 1, 0], 1199),
            (Some("v2.11.0"),             [1, 1, 1, 1, 1], 1199),
            (Some("v3.0.0"),              [1, 1, 1, 1, 1], 1199),
            (Some("unknown"),             [0, 0, 0, 0, 0], 199),
            (Some(""),                    [0, 0, 0, 0, 0], 199),
            (None,                        [1, 1, 1, 1, 1], 1199),
        ];
        for (version, flags, max_id) in cases {
            let f = Features::of(version);
            let got = [f.hosts, f.dyncfg, f.userconfig, f.floats, f.function_del].map(u8::from);
            assert_eq!((got, f.max_id), (flags, max_id), "{version:?}");
        }
    }
}
