//! The keys that well-known libraries write, and what each library offers when they pile up.

use glob::Pattern;

use super::remedy::Cure::{self, Bound, DeleteUnread, KeepUp, Lower, Prune, Skip};
use super::remedy::Remedy;
use crate::model::CollectionKind::{self, List, Set, SortedSet};
use Pile::{Elements, Endless, Expiring};

/// How keys come to hold much.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Pile {
    /// Ever more keys with no TTL.
    Endless,
    Expiring,
    /// A few collections. In the table, a kind is given where the name alone could be anyone's.
    Elements(Option<CollectionKind>),
}

const DAY: u32 = 86_400;
const BULL: &[Cure] = &[Bound(&["removeOnComplete", "removeOnFail"]), KeepUp];
const MAGENTO_TAGS: &[Cure] = &[Prune("backend_clean_cache")];
const LARAVEL_TAGS: &[Cure] = &[Prune("php artisan cache:prune-stale-tags")];

/// A pattern for the family's name, how it piles up, the library, and its cures. The first row that fits decides.
const KNOWN: [(&str, Pile, &str, &[Cure]); 19] = [
    ("celery", Elements(None), "Celery", &[KeepUp]),
    ("celery-task*-meta-*", Expiring, "Celery", &[Lower("result_expires", DAY), Skip("task_ignore_result")]),
    ("celery-task*-meta-*", Endless, "Celery", &[Bound(&["result_expires"]), Skip("task_ignore_result")]),
    ("*.reply.celery.pidbox", Endless, "Celery", &[DeleteUnread]),
    ("*.reply.celery.pidbox", Elements(None), "Celery", &[DeleteUnread]),
    ("bull:*", Endless, "BullMQ or Bull", BULL),
    ("bull:*", Elements(None), "BullMQ or Bull", BULL),
    ("rq:*", Endless, "RQ", &[KeepUp, Lower("result_ttl", 500)]),
    ("rq:*", Elements(None), "RQ", &[KeepUp]),
    ("rq:*", Expiring, "RQ", &[Lower("result_ttl", 500), Lower("failure_ttl", 365 * DAY)]),
    ("queue:*", Elements(Some(List)), "Sidekiq", &[KeepUp]),
    ("zc:*", Elements(None), "Magento", MAGENTO_TAGS),
    ("laravel*", Elements(Some(SortedSet)), "Laravel", LARAVEL_TAGS),
    ("laravel*", Elements(Some(List)), "Laravel", &[KeepUp]),
    ("*tag:*", Elements(Some(SortedSet)), "Laravel", LARAVEL_TAGS),
    ("*tag:*", Elements(Some(Set)), "Magento", MAGENTO_TAGS),
    ("*django.contrib.sessions.*", Expiring, "Django", &[Lower("SESSION_COOKIE_AGE", 14 * DAY)]),
    (":[0-9]:*", Endless, "Django", &[Bound(&["TIMEOUT"])]),
    (":[0-9]:*", Expiring, "Django", &[Lower("TIMEOUT", 300)]),
];

/// The cures of the library that wrote the family, in place of the `usual` remedy, which may be wrong for its keys.
pub(super) fn cures(family: Option<&String>, pile: Pile, usual: Remedy) -> Vec<Remedy> {
    let fits = |&&(pattern, known, ..): &&(&str, Pile, &str, &[Cure])| {
        let is_of_family = || Pattern::new(pattern).is_ok_and(|it| family.is_some_and(|family| it.matches(family)));
        (known == pile || known == Elements(None) && matches!(pile, Elements(_))) && is_of_family()
    };
    let Some(&(_, _, library, cures)) = KNOWN.iter().find(fits) else { return vec![usual] };
    // Many applications keep sets of tags of their own, and delete large keys by hand.
    let is_usual_sound = matches!(cures, [Prune(_)]) || usual == Remedy::Unlink;
    cures.iter().map(|&cure| Remedy::OfLibrary(library, cure)).chain(is_usual_sound.then_some(usual)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::import::Names;

    #[test]
    fn the_keys_that_libraries_write_are_known_by_their_masked_names() {
        for (name, pile, library) in [
            ("celery", Elements(Some(List)), Some("Celery")),
            ("celery-task-meta-550e8400-e29b-41d4-a716-4466%", Expiring, Some("Celery")),
            ("550e8400-e29b-41d4-a716-4466%.reply.celery.pidbox", Elements(None), Some("Celery")),
            ("bull:quoz:%", Endless, Some("BullMQ or Bull")),
            ("bull:{mail}:%", Endless, Some("BullMQ or Bull")),
            ("rq:job:550e8400-e29b-41d4-a716-4466%", Endless, Some("RQ")),
            ("rq:queue:default", Elements(Some(List)), Some("RQ")),
            ("queue:default", Elements(Some(List)), Some("Sidekiq")),
            ("zc:ti:69d_CAT_P_%", Elements(Some(Set)), Some("Magento")),
            ("laravel_cache_:tag:quoz%:entries", Elements(Some(SortedSet)), Some("Laravel")),
            (":1:django.contrib.sessions.cachex7kq2m%", Expiring, Some("Django")),
            (":1:product:%", Endless, Some("Django")),
            ("queue:%", Endless, None),
            ("page:%", Expiring, None),
        ] {
            let (mut names, name) = (Names::default(), |number: u32| name.replace('%', &number.to_string()));
            (1000..1020).for_each(|number| names.learn(name(number).as_bytes()));
            let family = names.family(name(1000).as_bytes());
            let found = match cures(Some(&family), pile, Remedy::GiveTtl)[0] {
                Remedy::OfLibrary(library, _) => Some(library),
                _ => None,
            };
            assert_eq!(found, library, "{family}");
        }
    }
}
