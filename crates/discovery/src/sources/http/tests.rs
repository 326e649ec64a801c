use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::Report;
use crate::sources::trial::{self, answer, file};
use crate::testing::Machine;

async fn server(mut options: Value, shown: &str) -> (TcpListener, Value) {
    let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
    options["url"] = format!("http://me:private@{}/list?key=private", server.local_addr().unwrap()).into();
    options["timeout"] = 20.into();
    (server, file(json!({"http": options}), shown))
}

async fn serve(server: &TcpListener, head: &str, body: &str) {
    answer(server.accept().await.unwrap().0, head, body).await;
}

#[tokio::test]
async fn a_change_touches_only_its_item_and_a_failure_none() {
    let (server, file) = server(json!({"interval": "1ms"}), "{{ .Item }}").await;
    trial::run(&file, Machine::default(), async |trial| {
        serve(&server, "200 OK", r#"["east", "west"]"#).await;
        assert_eq!(trial.complete().await, ["east", "west"]);

        serve(&server, "200 OK", "items: [north, east]").await;
        assert!(matches!(trial.next().await, Report::Found(changes) if changes.len() == 2));
        assert_eq!(trial.shown(), ["east", "north"]);

        serve(&server, "200 OK\r\nContent-Type: application/json", "- private").await;
        let cause = trial.failure().await;
        assert!(cause.contains("not valid JSON") && !cause.contains("private"), "{cause}");
        serve(&server, "200 OK", "[east, north]").await;
        assert_eq!(trial.next().await, Report::Recovered);
    })
    .await;
}

#[tokio::test]
async fn an_item_is_named_by_its_content_and_its_source_holds_no_credential() {
    let (server, file) = server(json!({"interval": 0}), "{{ .TUID }}").await;
    trial::run(&file, Machine::default(), async |trial| {
        serve(&server, "200 OK", r#"["east", {"name": "west", "ports": [80, null]}]"#).await;
        assert_eq!(
            trial.complete().await,
            ["http_item-7e649139976dd77e_7e649139976dd77e", "http_west_97bb856761e33f68"]
        );
        let source = format!("discoverer=http,url=http://{}/list,hash=", server.local_addr().unwrap());
        let sources: Vec<_> = trial.groups.values().map(|group| &group.source).collect();
        assert!(sources[0].starts_with(&source) && sources[0] == sources[1], "{sources:?}");
    })
    .await;
}

#[tokio::test]
async fn only_a_get_is_tried_and_only_http_is_accepted() {
    let (_server, post) = server(json!({"method": "POST"}), "").await;
    assert_eq!(trial::test(&post, Machine::default()).await, Ok(false));
    let (server, get) = server(json!({}), "").await;
    assert_eq!(tokio::join!(trial::test(&get, Machine::default()), serve(&server, "200 OK", "[]")).0, Ok(true));
    for (options, cause) in [
        (json!({"url": ""}), "is not set"),
        (json!({"url": "file:///list.json"}), "must start with http"),
        (json!({"url": "http://127.0.0.1", "method": "G T"}), "`method`"),
        (json!({"url": "http://127.0.0.1", "tls_cert": "a.pem"}), "`tls_key`"),
    ] {
        let error = trial::build(&file(json!({"http": options}), ""), &Machine::default()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
