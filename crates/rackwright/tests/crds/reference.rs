//! `docs/reference/fields.md`, from the schemas.

use serde_json::Value;

pub fn page(clusters: &[Value], requests: &[Value]) -> String {
    let all: Vec<Vec<String>> = clusters.iter().map(rows).collect();
    let is_shared = |row: &&String| all.iter().all(|rows| rows.contains(row));
    let mut page =
        "# Reference\n\nEvery field of `rackwright.io/v1alpha1`, generated from the CRDs. `kubectl explain` \
                    prints the same. A field in bold is required where its parent is given.\n"
            .to_owned();
    page += &section("Every cluster", "", all[0].iter().filter(is_shared));
    for (crd, rows) in clusters.iter().zip(&all) {
        page += &kind(crd, rows.iter().filter(|row| !is_shared(row)));
    }
    page + &String::from_iter(requests.iter().map(|crd| kind(crd, rows(crd).iter())))
}

fn root(crd: &Value) -> &Value {
    &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned).replace('|', "\\|")
}

fn kind<'a>(crd: &Value, rows: impl Iterator<Item = &'a String>) -> String {
    let names = &crd["spec"]["names"];
    let about = format!("{} Short name: `{}`.\n\n", text(&root(crd)["description"]), text(&names["shortNames"][0]));
    section(&text(&names["kind"]), &about, rows)
}

fn section<'a>(title: &str, about: &str, rows: impl Iterator<Item = &'a String>) -> String {
    let rows: String = rows.map(String::as_str).collect();
    format!("\n## {title}\n\n{about}| Field | Type | Meaning |\n|---|---|---|\n{rows}")
}

/// Shallow fields are described first, so that a deeper one with the same content can refer to them.
fn rows(crd: &Value) -> Vec<String> {
    let mut queue = vec![(String::new(), root(crd))];
    let (mut rows, mut next) = (Vec::new(), 0);
    while let Some((parent, schema)) = queue.get(next).cloned() {
        for (name, field) in schema["properties"].as_object().into_iter().flatten().filter(|it| it.0 != "metadata") {
            let (item, brackets) = field.get("items").map_or((field, ""), |item| (item, "[]"));
            let path = format!("{parent}{name}{brackets}");
            let twin = queue.iter().find(|(_, earlier)| earlier["properties"] == item["properties"]);
            let same = twin.map(|(other, _)| format!(" Fields as in `{}`.", other.trim_end_matches('.')));
            let is_required = schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
            let bold = if is_required { "**" } else { "" };
            let about = text(&field["description"]) + same.as_deref().unwrap_or_default();
            rows.push((path.clone(), format!("| {bold}`{path}`{bold} | {} | {about} |\n", type_of(item))));
            queue.extend((same.is_none() && item["properties"].is_object()).then(|| (path + ".", item)));
        }
        next += 1;
    }
    rows.sort();
    rows.into_iter().map(|(_, row)| row).collect()
}

fn type_of(schema: &Value) -> String {
    match (schema["enum"].as_array(), schema["type"].as_str()) {
        (Some(allowed), _) => allowed.iter().map(|it| format!("`{}`", text(it))).collect::<Vec<_>>().join(", "),
        (None, Some(_)) if schema["format"] == "date-time" => "time".to_owned(),
        (None, Some(_)) if schema.get("additionalProperties").is_some() => "map".to_owned(),
        (None, Some(name)) => name.to_owned(),
        (None, None) => "quantity".to_owned(),
    }
}
