//! What of a request goes into the file.

use super::*;

const MARK: &str = "Zq7plum4Xv9kiln2Tm8w";

fn with_header(name: &str, value: &str) -> HttpOptions {
    HttpOptions { headers: [(name.to_owned(), value.into())].into(), ..at("http://kiln/") }
}

#[test]
fn a_credential_is_left_to_the_job() {
    let url = |url: &str| at(&url.replace("MARK", MARK));
    #[rustfmt::skip]
    let cases = [
        (url("http://me:MARK@kiln/a#MARK"),           "username password", "url: http://kiln/a\n"),
        (url("http://MARK@kiln/"),                    "username",          "url: http://kiln/\n"),
        (url("http://me:12/MARK@kiln/"),              "url",               "url: ''\n"),
        (url("http://kiln/bot/MARK/stats"),           "url",               "url: ''\n"),
        (url("http://localhost/api/token/plum"),      "url",               "url: ''\n"),
        (url("http://kiln/auth/stats"),               "",                  "url: http://kiln/auth/stats\n"),
        (url("http://kiln/?psk=plum&hmac=plum"),      "psk hmac",          "'?psk={psk}&hmac={hmac}'"),
        (url("http://kiln/?a=1&apiKey=plum&b=MARK"),  "api_key b",         "url: http://kiln/?a=1\npath: '?apiKey={api_key}&b={b}'\n"),
        (url("http://kiln/?password=MARK"),           "request_password",  "'?password={request_password}'"),
        (url("http://kiln/?to=db://me:plum@mill"),    "to",                "'?to={to}'"),
        (url("http://kiln/?MARK"),                    "token",             "'?{token}'"),
        (url("http://kiln/?k=plum&n=1234&top=10"),    "k n",               "url: http://kiln/?top=10\npath: '?k={k}&n={n}'\n"),
        (url("http://kiln/?plum"),                    "token",             "'?{token}'"),
        (url("http://kiln/?auto&scope=pots&x=true"),  "",                  "url: http://kiln/?auto&scope=pots&x=true\n"),
        (url("http://kiln/?view=MARK"),               "view",              "'?view={view}'"),
        (url("http://kiln/a8plum2k/stats"),           "url",               "url: ''\n"),
        (url("http://kiln/v1beta1/stats"),            "",                  "url: http://kiln/v1beta1/stats\n"),
        (with_header("Authorization", "Bearer plum"), "token",             "Authorization: 'Bearer {token}'"),
        (with_header("X-Tenant", "plum"),             "tenant",            "X-Tenant: '{tenant}'"),
        (with_header("Accept", "a/{b}"),              "",                  "Accept: 'a/{{b}}'"),
        (HttpOptions { body: "pass=plum".into(), ..at("http://kiln/") }, "body", "body: ${file:"),
        (HttpOptions { body: "k=plum".into(), ..at("http://kiln/") },    "body", "body: ${file:"),
        (HttpOptions { body: "{\n}".into(), ..at("http://kiln/") },      "",     r#"body: "{\U0000000a}""#),
    ];
    for (http, keys, want) in cases {
        let (origin, text) = (Origin::new(&http), draft_for(&http, &["7"]).unwrap().text);
        assert_eq!(Vec::from_iter(origin.job().iter().map(|key| &*key.name)).join(" "), keys, "{text}");
        assert!(text.contains(want) && !text.contains("plum") && !origin.name().contains("plum"), "{text}");
    }
}

#[test]
fn a_reply_that_repeats_a_credential_does_not_bring_it_in() {
    let reply = r#"{"n": 1, "seen": {"plum-key": 2, "b": 3}, "mode": "plum-key", "echo": "12345678"}"#;
    let http = HttpOptions { password: "12345678".into(), ..with_header("X-Key", "plum-key") };
    let draft = draft_for(&http, &[reply]).unwrap();
    assert!(!draft.text.contains("plum") && !draft.text.contains("12345678"), "{}", draft.text);
    assert_eq!((draft.metrics, draft.left_out[0].reason, draft.left_out[0].count), (2, Reason::Credential, 3));
}

#[test]
fn a_word_of_the_query_that_is_only_doubted_costs_no_metric() {
    let reply = r#"{"orders_waiting": 1, "echo": "12345678"}"#;
    let draft = draft_for(&at("http://kiln/?queue=orders&k=12345678"), &[reply]).unwrap();
    assert!(draft.text.contains("orders_waiting") && !draft.text.contains("12345678"), "{}", draft.text);
}

#[test]
fn the_name_is_the_first_part_of_the_url_that_says_anything() {
    #[rustfmt::skip]
    let cases = [
        ("https://api.shop.example/v1/stats", "shop"),     ("http://order-desk:81/",         "order_desk"),
        ("http://127.0.0.1/api/Queues.json",  "queues"),   ("http://localhost:8080/metrics", "app_8080"),
        ("http://[::1]/7/status",             "app"),      ("file:///var/kiln.json",         "kiln"),
    ];
    for (url, want) in cases {
        assert_eq!(Origin::new(&at(url)).name(), want);
    }
}

#[test]
fn a_slow_reply_is_given_time() {
    let text = |milliseconds| {
        let mut origin = Origin::new(&at("http://kiln/"));
        origin.allow_for(Duration::from_millis(milliseconds));
        Draft::new(&Samples::new(b"7", None).unwrap(), &origin, &WISHES).unwrap().text
    };
    assert!(!text(300).contains("timeout"));
    assert!(text(1500).contains("update_every: 5 ") && text(1500).contains("timeout: 5\n"));
}
