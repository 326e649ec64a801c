//! One request to an API.

use std::fmt;

use http::{HeaderName, Method};
use url::form_urlencoded;

use super::ApiUrl;
use crate::auth;
use crate::error::Cause;
use crate::request::Request;

/// A request for [`ApiClient::send`](crate::ApiClient::send), which also reports any flaw in it.
#[must_use]
pub struct Call {
    pub(super) address: ApiUrl,
    pub(super) request: Result<Request, Cause>,
}

impl Call {
    /// A GET.
    pub fn get(address: ApiUrl) -> Self {
        Self::new(Method::GET, address, String::new())
    }

    /// A PUT without a body.
    pub fn put(address: ApiUrl) -> Self {
        Self::new(Method::PUT, address, String::new())
    }

    /// A POST. The type of its body goes in a [`header`](Self::header).
    pub fn post(address: ApiUrl, body: String) -> Self {
        Self::new(Method::POST, address, body)
    }

    /// A POST of a form.
    pub fn form(address: ApiUrl, fields: &[(&str, &str)]) -> Self {
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        Self::post(address, body).header("content-type", "application/x-www-form-urlencoded")
    }

    /// Sets a header. Its value is taken for a credential.
    ///
    /// # Panics
    ///
    /// If HTTP does not allow the name, or it is not in lower case.
    pub fn header(self, name: &'static str, value: &str) -> Self {
        let request = self.request.and_then(|mut request| {
            let value = auth::sensitive(value.as_bytes()).ok_or(Cause::CallHeader(name))?;
            request.overrides.push((HeaderName::from_static(name), value));
            Ok(request)
        });
        Self { request, ..self }
    }

    fn new(method: Method, address: ApiUrl, body: String) -> Self {
        Self { request: Ok(Request::to(&address, method, body.into())), address }
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("address", &self.address).finish_non_exhaustive()
    }
}
