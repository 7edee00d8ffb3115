use std::collections::BTreeSet;

use super::*;

fn families(names: impl IntoIterator<Item = String>) -> Vec<String> {
    let (all, mut names): (Vec<_>, _) = (names.into_iter().collect(), Names::default());
    all.iter().for_each(|name| names.learn(name.as_bytes()));
    all.iter().map(|name| names.family(name.as_bytes())).collect::<BTreeSet<_>>().into_iter().collect()
}

fn numbered(pattern: &str, count: u32) -> impl Iterator<Item = String> {
    (0..count).map(move |number| pattern.replace('%', &(1000 + number).to_string()))
}

/// A hundred short words that are in no list.
fn strangers() -> impl Iterator<Item = String> {
    (0..100).map(|number| format!("qv{}z{}", ["a", "e", "i", "o"][number % 4], char::from(b'a' + number as u8 / 4)))
}

#[test]
fn one_key_shows_its_common_words_and_a_short_opening_one() {
    for (name, pattern) in [
        ("celery", "celery"),
        ("zorb", "zorb"),
        ("rq:queue:default", "rq:queue:default"),
        ("celery-task-meta-550e8400-e29b-41d4-a716-446655440000", "celery-task-meta-*"),
        ("550e8400-e29b-41d4-a716-446655440000.reply.celery.pidbox", "*.reply.celery.pidbox"),
        (":1:django.contrib.sessions.cachex7kq2m9fz", ":1:django.contrib.sessions.cache*"),
        ("bull:{mail}:17", "bull:{mail}:*"),
        ("api:v2:userProfile:7:ratelimits", "api:v2:userProfile:*:ratelimits"),
        ("export:sales.team@shop.example:9", "export:sales.*:*"),
        ("export_quoz.quez%40shop.example_items", "export_*_items"),
        ("quoz.quez@shop.example:cart", "*:cart"),
        ("quoz.shop.example:page:1", "*:page:*"),
        ("limit/tok_kPqRmaLbcdeNOfgh/orders:5", "limit/tok_*/orders:*"),
        ("sms:+15550100123", "sms:+*"),
        ("rl:10.0.0.1", "rl:*"),
        ("tenant7:quoz:cart", "tenant*:*:cart"),
        ("userquoz", "user*"),
        ("invoice9f3aQ2", "invoice*"),
        ("quoz.quez:cart", "*:cart"),
        ("QuozQuez:cart", "*:cart"),
        ("zorb_cart_quoz@quez.se_items", "zorb_cart_*_items"),
        ("ordersquoz", "order*"),
        ("alice:cart", "*:cart"),
        ("Квоз:cart:7", "*:cart:*"),
        ("квоз:7", "квоз:*"),
        ("Quoz, Quez:cart", "*, *:cart"),
        ("quoz_at_quez_se:7", "*:*"),
        ("{quoz}:cart", "{*}:cart"),
        ("xkqzprtmwb:orders", "*:orders"),
        ("zorb:Квоз:\u{1}", "zorb:*:*"),
    ] {
        assert_eq!(Names::default().pattern(name.as_bytes()), pattern);
        assert_eq!(Names::new(true).pattern(name.as_bytes()), printable(name.as_bytes()));
    }
}

#[test]
fn a_word_that_many_keys_share_is_no_safer_for_it() {
    let names = ["limit/tok_kpqrmaLbcde/orders:%", "export:quoz:%", "export:%", "zorb:%"].map(|it| numbered(it, 500));
    assert_eq!(families(names.into_iter().flatten()), ["export:*", "export:*:*", "limit/tok_*/orders:*", "zorb:*"]);
}

#[test]
fn opening_words_are_hidden_where_many_stand_and_shown_beside_them() {
    for (sequel, hidden) in [(":cart:%", "*:cart:*"), ("_cart_%", "*_cart_*"), (".%", "*.*"), ("", OTHER)] {
        let people = strangers().flat_map(|word| numbered(&(word + sequel), 4).collect::<Vec<_>>());
        let mut expected = [hidden, "sess:*", "zorb:*"];
        expected.sort_unstable();
        assert_eq!(families(people.chain(numbered("zorb:%", 100)).chain(numbered("sess:%", 1))), expected);
    }
    assert_eq!(families(strangers().take(4).map(|word| word + ":cart:7")), ["*:cart:*"]);
    assert_eq!(families(["quoz:cart:7", "x9f3kq:cart:7"].map(String::from)), ["*:cart:*"]);
    assert_eq!(families(strangers().take(8).map(|word| word + ":7")).len(), 8);
}

#[test]
fn a_sample_shows_a_word_that_it_met_once_only_if_its_key_was_singled_out() {
    let mut names = Names::default();
    numbered("page:%", 2000).chain(["quoz:7".to_owned()]).for_each(|name| names.learn(name.as_bytes()));
    assert_eq!(names.family(b"quoz:7"), "quoz:*");
    names.sampled_from(200_000.0);
    assert_eq!(names.family(b"quoz:7"), "*:*");
    names.learn_notable(b"quoz:7");
    assert_eq!(names.family(b"quoz:7"), "quoz:*");
}

#[test]
fn any_bytes_have_a_label() {
    let (mut stream, mut names) = (crate::random::Stream::new(1, &["labels"]), Names::default());
    let pieces: [&[u8]; 14] =
        [b":", b".", b"@", b"{", b"-", b"com", b"user", b"Zo", b"q", b"7", b"%40", b"*", b"\xff", b"\n"];
    for _ in 0..20_000 {
        let name: Vec<u8> = (0..stream.below(9)).flat_map(|_| pieces[stream.below(14) as usize]).copied().collect();
        names.learn(&name);
        let shown = names.family(&name) + &names.pattern(&name);
        assert!(!shown.is_empty() && !shown.contains(char::is_control), "{}", name.escape_ascii());
    }
}
