use super::*;

const TOOLS: [(&str, &str, &str); 4] = [
    ("mcp__files__read_file", "Read a file.", ""),
    ("mcp__files__get-file", "Fetch one (c++) file, or profile it.", "download"),
    ("mcp__files__read", "", ""),
    ("mcp__notes__readAll", "Lists files", ""),
];

fn ranked(query: &str) -> Vec<(u32, u32)> {
    let candidate = |(id, (full_name, description, hint))| Candidate { id, full_name, description, hint };
    SearchIndex::new((0..).zip(TOOLS).map(candidate)).rank(query).iter().map(|hit| (hit.id, hit.score)).collect()
}

#[test]
fn a_term_scores_on_words_segments_hints_and_descriptions() {
    assert_eq!(ranked(" READ "), [(2, 12 + 12), (0, 12 + 4 + 2), (3, 6 + 4)]);
    assert_eq!(ranked("file"), [(0, 12 + 4 + 2), (1, 6 + 4 + 2), (2, 6 + 4)]);
    assert_eq!(ranked("download download"), [(1, 8)]);
}

#[test]
fn a_required_term_filters_and_a_lone_plus_does_not() {
    assert_eq!(ranked("+notes read"), [(3, 24 + 10)]);
    assert_eq!(ranked("+ download"), [(1, 4)]);
}

#[test]
fn punctuation_stays_and_needs_a_word_beside_it() {
    assert_eq!(ranked("c++"), []);
    assert_eq!(ranked("read,"), []);
}

#[test]
fn a_full_name_or_a_prefix_is_unranked() {
    assert_eq!(ranked("mcp__files__read"), [(2, 0)]);
    assert_eq!(ranked("mcp__files"), [(1, 0), (2, 0), (0, 0)]);
}

#[test]
fn a_ranking_down_to_a_score_is_the_start_of_the_whole_one() {
    let names: Vec<String> =
        (0..300).map(|n| format!("mcp__s__{}_item_{n}", ["get", "set", "forget"][n % 3])).collect();
    let index = || {
        let candidate = |(id, full_name)| Candidate { id, full_name, description: "Item 17.", hint: "" };
        SearchIndex::new((0..).zip(names.iter().map(String::as_str)).map(candidate))
    };
    let queries = ["get item 171", "item 17", "+set 29 item", "get get 250"];
    let (plain, prepared) = (index(), index());
    prepared.prepare(queries.map(Keywords::new).iter());
    for (query, least) in queries.into_iter().flat_map(|query| (0..60).map(move |least| (query, least))) {
        let mut start = plain.rank(query);
        start.retain(|hit| hit.score >= least);
        assert_eq!(prepared.rank_down_to(&Keywords::new(query), least), start, "{query} down to {least}");
    }
}

#[test]
fn names_split_into_a_readers_words() {
    assert_eq!(name_words("mcp__n__API-getPage_v2"), "api get page v2");
    assert_eq!(selected_names(" Select:A, B,"), Some(vec!["A", "B"]));
}
