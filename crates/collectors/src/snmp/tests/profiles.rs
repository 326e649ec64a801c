//! What each key of a profile does.

use super::*;

const HEAT: &str = "metrics: [{symbol: {OID: KILN.1.0, name: heat}}]";

#[tokio::test]
async fn a_value_becomes_its_dimensions() {
    #[rustfmt::skip]
    let cases = [
        ("C9007199254740993", "scale_factor: 1",                                          "a/a=9007199254740993 absolute=no"),
        ("c5",                "metric_type: monotonic_count",                             "a/a=5 absolute=yes"),
        ("5",                 "metric_type: rate, scale_factor: 0.5",                     "a/a=2 absolute=no"),
        ("-2",                "format: uint32",                                           "a/a=4294967294 absolute=yes"),
        ("-2",                "format: UINT32, metric_type: Gauge",                       "a/a=4294967294 absolute=yes"),
        ("AB",                "format: hex",                                              "a/a=16706 absolute=yes"),
        ("at_12_rpm",         r"extract_value: '(\d+) rpm'",                              "a/a=12 absolute=yes"),
        ("1.5",               r"match_pattern: '(\d)\.(\d)', match_value: '$1\2'",        "a/a=15 absolute=yes"),
        ("1",                 "mapping: {1: 30}",                                         "a/a=30 absolute=yes"),
        ("10",                "mapping: {10: on, 2: off, 3: on}",                         "a/off=0 a/on=1 absolute=yes"),
        ("hot",               "mapping: {hot: 1, cold: 2}",                               "a/hot=1 a/cold=0 absolute=yes"),
        ("5",                 "mapping: {mode: bitmask, items: {0: z, 1: x, 2: y, 4: w}}", "a/z=0 a/x=1 a/y=0 a/w=1 absolute=yes"),
        ("3",                 "transform: '{{ setValue .Metric (int (pow 2.0 3)) }}'",    "a/a=8 absolute=yes"),
    ];
    for (value, keys, want) in cases {
        let site = Site::new(&format!("KILN.1.0={value}")).await;
        let job = site.profile(&format!("metrics: [{{symbol: {{OID: KILN.1.0, name: a, {keys}}}}}]")).job().await;
        let lines = &chart(&job, "a").dimensions;
        let texts = lines.iter().map(|line| format!("a/{}={} ", line.id, line.text.as_ref().unwrap()));
        let is_absolute = if lines[0].algorithm == "absolute" { "yes" } else { "no" };
        assert_eq!(format!("{}absolute={is_absolute}", texts.collect::<String>()), want, "{keys}");
    }
}

#[tokio::test]
async fn a_tag_names_its_row() {
    let objects = "KILN.2.1.1.7.192.0.2.1=5 KILN.2.1.2.7.192.0.2.1=top_shelf KILN.3.1.1.7=north \
                   KILN.5.1.1.7.192.0.2.1=stray \
                   KILN.4.1.1.30=7 KILN.4.1.2.30=o'ven KILN.4.1.1.31=8 KILN.4.1.2.31=other";
    let (own, first) = ("symbol: {OID: KILN.2.1.2, name: n", "index_transform: [{start: 0, end: 0}]");
    #[rustfmt::skip]
    let cases = [
        (format!("{{tag: t, {own}}}}}"),                                                         "a_top_shelf"),
        (format!("{{tag: t, {own}, extract_value: '(\\w+)$'}}}}"),                               "a_shelf"),
        (format!("{{{own}}}, match: '(.+) (.+)', tags: {{z: $1, y: $2}}}}"),                     "a_shelf_top"),
        (format!("{{tag: _t, {own}}}}}, {{tag: 'rm:u', index: 1}}"),                             "a"),
        ("{tag: t, index: 1}, {tag: u, symbol: {OID: KILN.5.1.1}}".into(),                       "a_7"),
        ("{tag: t, index: 2, mapping: {192: far}}".into(),                                       "a_far"),
        ("{tag: t, index_transform: [{start: 1}], symbol: {format: hex}}".into(),                "a_c0000201"),
        ("{tag: t, index_transform: [{start: 1, drop_right: 2}]}".into(),                        "a_192_0"),
        ("{tag: t, symbol: {OID: KILN.2.1.9, name: n}}, {tag: t, index: 1}".into(),              "a_7"),
        (format!("{{tag: t, table: halls, symbol: {{OID: KILN.3.1.1, name: n}}, {first}}}"),     "a_north"),
        (format!("{{tag: t, table: ovens, symbol: {{OID: KILN.4.1.2, name: n}}, {first}, \
                   lookup_symbol: {{OID: KILN.4.1.1, name: k}}}}"),                              "a_oven"),
    ];
    for (tags, want) in cases {
        let table = format!(
            "metrics: [{{table: {{OID: KILN.2}}, symbols: [{{OID: KILN.2.1.1, name: a}}], metric_tags: [{tags}]}}]"
        );
        let job = Site::new(objects).await.profile(&table).job().await;
        assert_eq!(values(&job, ""), format!("{want}/a=5"), "{tags}");
    }
}

#[tokio::test]
async fn virtual_metrics_add_up_rows() {
    let objects =
        "KILN.2.1.1.1.1=1 KILN.2.1.1.1.2=20 KILN.2.1.1.2.1=300 KILN.2.1.2.1.1=1 KILN.2.1.2.1.2=2 KILN.2.1.2.2.1=2";
    let table = "metrics: [{table: {name: s}, metric_tags: [{tag: hall, index: 1}, {tag: shelf, index: 2}], symbols: \
                 [{OID: KILN.2.1.1, name: _pots}, {OID: KILN.2.1.2, name: _door, mapping: {1: open, 2: shut}}]}]";
    let (pots, door) = ("{metric: _pots, table: s", "{metric: _door, table: s");
    #[rustfmt::skip]
    let cases = [
        (format!("sources: [{pots}}}]"),                                          "v/v=321"),
        (format!("sources: [{door}}}]"),                                          "v/open=1 v/shut=2"),
        (format!("sources: [{pots}, as: p}}, {door}, dim: shut, as: d}}]"),       "v/p=321 v/d=2"),
        (format!("group_by: [hall], sources: [{pots}}}]"),                        "v_1/v=21 v_2/v=300"),
        (format!("per_row: yes, sources: [{pots}}}]"),                            "v_1_1/v=1 v_1_2/v=20 v_2_1/v=300"),
        (format!("per_row: yes, emit_tags: [{{tag: s, from: shelf}}], sources: [{pots}}}]"), "v_1/v=301 v_2/v=20"),
        (format!("alternatives: [{{sources: [{{metric: none}}]}}, {{sources: [{pots}}}]}}, {{sources: [{door}}}]}}]"), "v/v=321"),
    ];
    for (keys, want) in cases {
        let job =
            Site::new(objects).await.profile(&format!("{table}\nvirtual_metrics: [{{name: v, {keys}}}]")).job().await;
        assert_eq!(values(&job, ""), want, "{keys}");
    }
}

#[tokio::test]
async fn sensors_and_storage_are_named_and_scaled_by_their_other_columns() {
    let objects = "KILN.2.1.1.1=8 KILN.2.1.2.1=8 KILN.2.1.3.1=1 KILN.2.1.4.1=-421000 \
                   KILN.2.1.1.2=12 KILN.2.1.4.2=2 KILN.2.1.1.3=6 KILN.2.1.2.3=10 KILN.2.1.4.3=3 \
                   KILN.3.1.1.1=@1.3.6.1.2.1.25.2.1.2 KILN.3.1.2.1=4096 KILN.3.1.3.1=2000000000";
    let profile = r#"
metrics:
  - symbols: [{OID: KILN.2.1.4, name: entPhySensorValue, transform: '{{ transformEntitySensorValue .Metric }}'}]
    metric_tags:
      - {tag: row, index: 1}
      - {tag: 'rm:sensor_type', symbol: {OID: KILN.2.1.1}}
      - {tag: 'rm:sensor_scale', symbol: {OID: KILN.2.1.2}}
      - {tag: 'rm:sensor_precision', symbol: {OID: KILN.2.1.3}}
  - metric_tags:
      - {tag: 'rm:storage_type', symbol: {OID: KILN.3.1.1}}
      - {tag: 'rm:storage_alloc_unit', symbol: {OID: KILN.3.1.2}}
    symbols:
      - OID: KILN.3.1.3
        name: hrStorageUsed
        transform: |
          {{ transformHrStorage .Metric }}
          {{ setTag .Metric "net" (printf "%s/%s" .Metric.Name (mask2cidr "255.255.240.0")) }}
"#;
    let job = Site::new(objects).await.profile(profile).job().await;
    let want = "entPhySensorValue_power_3/entPhySensorValue_power=3000 \
                entPhySensorValue_sensor_state_2/false=1 entPhySensorValue_sensor_state_2/true=0 \
                entPhySensorValue_temperature_1/entPhySensorValue_temperature=-42";
    assert_eq!(values(&job, "ent"), want);
    assert!(values(&job, "hr").ends_with("20/hrStorageUsed_ram=8192000000000"), "{}", values(&job, "hr"));
    let heat = chart(&job, "entPhySensorValue_temperature_1");
    assert_eq!((&*heat.units, &*heat.family), ("Cel", "Hardware/Sensor/Temperature/Value"));
    assert!(heat.labels.keys().all(|key| !key.contains("sensor")), "{:?}", heat.labels);
}

#[tokio::test]
async fn a_transform_may_chart_each_value_in_another_way() {
    let transform =
        r#"{{ if gt .Metric.Value 9 }}{{ setName .Metric "b" }}{{ setMultivalue .Metric (i64map 10 "ten") }}{{ end }}"#;
    let site = Site::new("KILN.1.0=1").await;
    let site = site.profile(&format!("metrics: [{{symbol: {{OID: KILN.1.0, name: a, transform: '{transform}'}}}}]"));
    let mut job = site.job().await;
    assert_eq!(values(&job, ""), "a/a=1");
    site.set("KILN.1.0=10");
    site.collect(&mut job).await;
    assert_eq!(values(&job, ""), "b/ten=1");
}

#[tokio::test]
async fn a_selector_goes_by_the_oid_and_the_description() {
    for (selector, matches) in [
        ("[{sysobjectid: {include: [KILN.9]}}]", true),
        ("[{sysobjectid: {include: [1.3.6.1.4.1.32473]}}]", false),
        (r"[{sysobjectid: {include: ['32473\.\d$']}}]", true),
        ("[{sysobjectid: {include: [KILN.*], exclude: [KILN.9]}}]", false),
        ("[{sysobjectid: {include: [KILN.*]}, sysdescr: {include: [oven]}}]", false),
        ("[{sysdescr: {exclude: [oven]}}]", false),
        ("[{sysdescr: {include: [kiln], exclude: [A K]}}]", false),
        ("[{sysobjectid: {include: [KILN.8]}}, {sysdescr: {include: [KILN]}}]", true),
    ] {
        let site = Site::new("KILN.1.0=1").await;
        site.write("stock/snmp.profiles/default/any.yml", &format!("selector: {selector}\n{HEAT}"));
        site.write("own/snmp.profiles/_base.yaml", &format!("sysobjectid: KILN.9\n{HEAT}"));
        assert_eq!(values(&site.job().await, "") == "heat/heat=1", matches, "{selector}");
    }
}

#[tokio::test]
async fn a_profile_beats_its_bases_and_a_particular_one_a_general_one() {
    let site = Site::new("KILN.2.1.1.1=1 KILN.2.1.2.1=2 KILN.2.1.3.1=3 KILN.2.1.4.1=4").await;
    let table = |arc: u8, names: &str| {
        let symbols = String::from_iter(names.chars().map(|name| format!("{{OID: KILN.2.1.{arc}, name: {name}}},")));
        format!(
            "metrics: [{{table: {{OID: KILN.2, name: s}}, metric_tags: [{{tag: t, index: 1}}], symbols: [{symbols}]}}]"
        )
    };
    site.write("stock/snmp.profiles/default/_early.yaml", &table(3, "abc"));
    site.write("stock/snmp.profiles/default/_late.yaml", &table(2, "ab"));
    site.write("stock/snmp.profiles/default/all.yaml", &format!("sysobjectid: 1.3.*\n{}", table(4, "acd")));
    site.write("stock/snmp.profiles/default/kiln.yaml", &format!("sysobjectid: KILN.9\n{}", table(4, "e")));
    let job = site.profile(&format!("extends: [_early.yaml, _late.yaml]\n{}", table(1, "a"))).job().await;
    assert_eq!(values(&job, ""), "a_1/a=1 b_1/b=2 c_1/c=3 d_1/d=4");
}

#[tokio::test]
async fn manual_profiles_are_for_a_device_without_an_oid() {
    let site = Site::new("KILN.1.0=1").await;
    site.write("own/snmp.profiles/deep/oven.yaml", HEAT);
    let manual = "manual_profiles: [oven.yaml, absent]";
    assert_eq!(values(&site.try_job("", manual).await.unwrap(), ""), "");
    site.set("SYS.2=");
    let job = site.try_job("", manual).await.unwrap();
    assert_eq!(values(&job, ""), "heat/heat=1");
    assert_eq!(job.notes(), ["there is no profile `absent`; install it, or correct `manual_profiles`"]);
}

#[tokio::test]
async fn an_invalid_profile_is_skipped_with_its_line_and_cause() {
    #[rustfmt::skip]
    let cases = [
        ("extends: [_none.yaml]",                                        "`extends` names `_none.yaml`, which is not installed"),
        ("extends: [bad.yaml]",                                          "`extends` leads back to `bad.yaml`"),
        ("metrics: [{symbol: {OID: KILN.1.0}}]",                         "`metrics[0]`: each symbol needs `OID` and `name`"),
        ("metrics: [{symbols: [{OID: KILN.1, name: a}]}]",               "`metrics[0]`: a table needs `metric_tags`"),
        ("metric_tags: [{tag: t, symbol: {OID: sysName}}]",              "`metric_tags[0].symbol.OID`: expected an OID"),
        ("metrics: [{symbol: {extract_value: '('}}]",                    "`metrics[0].symbol.extract_value`: "),
        ("metrics: [{symbol: {transform: '{{ melt }}'}}]",               "`metrics[0].symbol.transform`: in its line 1, there is no function `melt`"),
        ("metrics: [{symbol: {mapping: {mode: bitmask, items: {3: a}}}}]", "`metrics[0].symbol.mapping`: each key of a bitmask"),
        ("virtual_metrics: [{name: v}]",                                 "`virtual_metrics[0]`: a virtual metric needs `sources`"),
    ];
    for (text, cause) in cases {
        let site = Site::new("KILN.1.0=1").await.profile(HEAT);
        site.write("stock/snmp.profiles/default/bad.yaml", &format!("sysobjectid: KILN.*\n{text}"));
        let job = site.job().await;
        assert!(job.notes()[0].contains(&format!("bad.yaml:2: {cause}")), "{:?}", job.notes());
        assert_eq!(values(&job, ""), "heat/heat=1");
    }
}

#[tokio::test]
async fn what_is_not_charted_is_said() {
    let site = Site::new("KILN.1.0=hot").await;
    site.write("own/snmp.profiles/_peers.yaml", "bgp: [{id: peers, state: {}}]\ntopology: [{kind: arp}]");
    let job = site.profile(&format!("extends: [_peers.yaml]\nlicensing: [{{id: seats}}]\n{HEAT}")).job().await;
    let want = [
        "the `bgp` and `licensing` rows of the device's profiles are not charted",
        "a value of `heat` in the profile `kiln` is not charted: the device gives no number",
    ];
    assert_eq!(job.notes(), want);
}
