//! The cookies of one job.

use std::cmp::Reverse;
use std::mem;
use std::time::SystemTime;

use http::header::SET_COOKIE;
use http::{HeaderMap, HeaderValue};
use tracing::warn;
use url::Url;

use super::cookie::Cookie;
use crate::auth;
use crate::error::FileProblem;

/// How many cookies servers may add, and how long the header that sets one may be (RFC 6265, section 6.1).
pub(super) const MOST_ADDED: usize = 50;
const LONGEST: usize = 4096;

#[derive(Default)]
pub(crate) struct Jar {
    cookies: Vec<Cookie>,
    capacity: usize,
    has_overflowed: bool,
}

impl Jar {
    /// Reads the Netscape format, which curl and wget write.
    pub(super) fn parse(text: &str) -> Result<Self, FileProblem> {
        let lines = text.lines().map(|line| line.trim().trim_start_matches("#HttpOnly_")).zip(1..);
        let cookies = lines
            .filter(|(line, _)| !line.is_empty() && !line.starts_with('#'))
            .map(|(line, number)| Cookie::from_line(line).ok_or(FileProblem::NoCookie(number)))
            .collect::<Result<Vec<_>, _>>()?;
        Ok(Self { capacity: cookies.len() + MOST_ADDED, cookies, has_overflowed: false })
    }

    /// The `Cookie` header for a request to `url`, with the longest paths first.
    pub(crate) fn header(&self, url: &Url) -> Option<HeaderValue> {
        let now = SystemTime::now();
        let mut due = Vec::from_iter(self.cookies.iter().filter(|cookie| cookie.is_live(now) && cookie.goes_to(url)));
        due.sort_by_key(|cookie| Reverse(cookie.path.len()));
        let pairs = Vec::from_iter(due.iter().map(|cookie| format!("{}={}", cookie.name, cookie.value)));
        auth::sensitive(pairs.join("; ").as_bytes()).filter(|header| !header.is_empty())
    }

    /// Keeps the cookies that an answer from `url` sets, and drops those that it ends.
    pub(crate) fn take_in(&mut self, url: &Url, headers: &HeaderMap) {
        let now = SystemTime::now();
        for header in headers.get_all(SET_COOKIE) {
            if header.len() > LONGEST {
                self.overflow();
            } else if let Some(cookie) = header.to_str().ok().and_then(|text| Cookie::from_header(text, url, now)) {
                self.cookies.retain(|kept| kept.is_live(now) && !kept.is_replaced_by(&cookie));
                match cookie.is_live(now) {
                    true if self.cookies.len() < self.capacity => self.cookies.push(cookie),
                    true => self.overflow(),
                    false => {}
                }
            }
        }
    }

    fn overflow(&mut self) {
        if !mem::replace(&mut self.has_overflowed, true) {
            warn!("servers may add {MOST_ADDED} cookies of {LONGEST} bytes each; the rest are not kept");
        }
    }
}
