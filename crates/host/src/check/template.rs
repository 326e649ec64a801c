//! What can be told of a rule's jobs without a target.

use gleaner_config::Node;

/// Stands for an action that prints nothing, and for what any other prints.
const SILENT: char = '\0';
const UNKNOWN: &str = "\u{fffc}";

/// The `module` of each job in a template, or `None` for one that has none. A job is left out if only a target can tell.
pub(super) fn modules_in(template: &str) -> Vec<Option<String>> {
    let document = Node::from_yaml(without_actions(template).as_bytes()).unwrap_or_default();
    let module_of = |job: &Node| {
        let module = job.get("module").and_then(Node::as_str).filter(|name| !name.is_empty());
        let mut texts = job.as_map()?.iter().map(|entry| entry.key()).chain(module);
        texts.all(|text| !text.contains(UNKNOWN)).then(|| module.map(str::to_owned))
    };
    document.as_list().unwrap_or(std::slice::from_ref(&document)).iter().filter_map(module_of).collect()
}

/// All branches follow each other. A line that an action fills with keys of its own leaves this no valid YAML.
fn without_actions(template: &str) -> String {
    let mut pieces = template.split("{{");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for (action, rest) in pieces.map(|piece| piece.split_once("}}").unwrap_or((piece, ""))) {
        if is_silent(action) {
            text.push(SILENT);
        } else {
            text += UNKNOWN;
        }
        text += rest;
    }
    let lines = text.lines().filter(|line| line.contains(|c: char| c != SILENT && !c.is_whitespace()));
    lines.map(|line| line.replace(SILENT, UNKNOWN) + "\n").collect()
}

fn is_silent(action: &str) -> bool {
    let mut words = action.trim_start_matches('-').split_whitespace();
    match (words.next().unwrap_or_default(), words.next()) {
        ("if" | "else" | "end" | "range" | "with" | "break" | "continue", _) | (_, Some(":=" | "=")) => true,
        (word, _) => word.starts_with("/*"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_jobs_own_key_names_its_module() {
        #[rustfmt::skip]
        let cases: &[(&str, &[Option<&str>])] = &[
            ("url: http://{{ .Address }}/probe?module=tcp # module: a",          &[None]),
            ("labels:\n  module: {{ .Labels.module }}",                          &[None]),
            ("{{ $a := .Port -}}\n{{ if $a }}\nname: a\n{{- else }}\nb: c\n{{ end }}", &[None]),
            ("- {module: ngnix, name: '{{ .Name }}'}\n- name: b",                &[Some("ngnix"), None]),
            ("module: {{ .Labels.kind }}",                                       &[]),
            ("module: {{ if .A }}nginx{{ else }}apache{{ end }}",                &[]),
            ("{{ if .A }}module: nginx{{ end }}\nname: a",                       &[]),
            ("name: a\n{{ toYaml .Item }}",                                      &[]),
            ("- {{ toJson .Item }}",                                             &[]),
        ];
        for (template, want) in cases {
            assert_eq!(Vec::from_iter(modules_in(template).iter().map(Option::as_deref)), *want, "{template}");
        }
    }
}
