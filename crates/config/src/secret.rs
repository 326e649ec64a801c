//! Options that can hold a credential.
//!
//! None of these types has a `Display`, and the `Debug` of each is redacted, so its text reaches a message only through
//! `expose`. They do serialise as written, because whoever may edit a job's configuration gets it back whole. Each has
//! a `format` of its own in the schema, by which a [`Decoder`](crate::Decoder) finds what is to be masked.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! unprintable {
    ($(#[$doc:meta])* $name:ident, $format:literal) => {
        $(#[$doc])*
        #[derive(Clone, Default, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
        #[schemars(inline, description = "", extend("format" = $name::FORMAT))]
        pub struct $name(String);

        impl $name {
            /// The `format` of such an option in a JSON schema.
            pub const FORMAT: &str = $format;

            /// Puts `text` out of sight.
            pub fn new(text: impl Into<String>) -> Self {
                Self(text.into())
            }

            /// The text itself, for the one place that sends it.
            pub fn expose(&self) -> &str {
                &self.0
            }

            /// Whether none was given.
            pub fn is_empty(&self) -> bool {
                self.0.is_empty()
            }
        }

        impl<T: Into<String>> From<T> for $name {
            fn from(text: T) -> Self {
                Self::new(text)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(concat!(stringify!($name), "(redacted)"))
            }
        }
    };
}

unprintable! {
    /// A password, token or key. The form hides it while it is typed.
    ///
    /// ```
    /// let password = gleaner_config::Secret::new("hunter2");
    /// assert_eq!(format!("{password:?}"), "Secret(redacted)");
    /// ```
    ///
    /// Printing it does not compile, and neither does passing it off as text:
    ///
    /// ```compile_fail,E0277
    /// let password = gleaner_config::Secret::new("hunter2");
    /// format!("{password}");
    /// ```
    ///
    /// ```compile_fail,E0308
    /// let password = gleaner_config::Secret::new("hunter2");
    /// String::from("bad password ") + &password;
    /// ```
    Secret, "password"
}

unprintable! {
    /// The name in a login, where some services take a token. The form shows it.
    ///
    /// ```
    /// let username = gleaner_config::Username::new("watcher");
    /// assert_eq!(format!("{username:?}"), "Username(redacted)");
    /// ```
    ///
    /// ```compile_fail,E0277
    /// let username = gleaner_config::Username::new("watcher");
    /// format!("{username}");
    /// ```
    Username, "username"
}

unprintable! {
    /// A URL or a connection string, which can have credentials in its login and its parameters. The form shows it.
    ///
    /// ```
    /// let url = gleaner_config::Address::new("http://watcher:hunter2@kiln/");
    /// assert_eq!(format!("{url:?}"), "Address(redacted)");
    /// ```
    ///
    /// ```compile_fail,E0277
    /// let url = gleaner_config::Address::new("http://watcher:hunter2@kiln/");
    /// format!("{url}");
    /// ```
    Address, "address"
}
