//! The arguments of the commands that list fields of a hash after `FIELDS`.

use super::call::{Call, TimeUnit, When};
use super::options::{Guard, expire_condition};
use super::words::{Refusal, Word, integer, is_option};
use crate::model::Since;
use crate::request::Condition;

/// Valkey takes XX with GT or LT, HSETEX's NX and XX, and any deadline; and it has its own messages.
const VALKEY: Since = Since::valkey(9, 0);
/// Options may follow the fields.
const ANY_ORDER: Since = Since::redis(8, 4);
/// Redis keeps a field's deadline in 48 bits, of which it reserves two.
const LATEST_UNIX_MILLIS: i64 = (1 << 46) - 1;

/// Of the HEXPIRE and HTTL families, HPERSIST, HGETEX, HGETDEL and HSETEX.
#[derive(Debug)]
pub(crate) struct FieldArguments<'a> {
    /// For HSETEX, each is followed by its value.
    pub fields: &'a [Word],
    /// What becomes of their deadlines.
    pub when: When,
    /// The HEXPIRE family's NX, XX, GT or LT.
    pub condition: Condition,
    /// HSETEX's NX or XX.
    pub key_guard: Guard<'static>,
    /// HSETEX's FNX or FXX, which must hold for all the fields.
    pub field_guard: Guard<'static>,
}

impl<'a> FieldArguments<'a> {
    pub(crate) fn parse(call: &Call<'a>) -> Result<Self, Refusal> {
        let is_expire = matches!(call.name, "hexpire" | "hpexpire" | "hexpireat" | "hpexpireat");
        let (is_set, is_get) = (call.name == "hsetex", call.name == "hgetex");
        let when = match call.name {
            _ if is_expire => field_time(call, &call.args[1], call.name)?,
            "hsetex" | "hpersist" => When::NEVER,
            _ => When::KEEP,
        };
        let (key_guard, field_guard) = (Guard::None, Guard::None);
        let mut parsed = Self { fields: &[], when, condition: Condition::Always, key_guard, field_guard };
        let (mut rest, mut has_time) = (&call.args[1 + usize::from(is_expire)..], false);
        let (is_valkey, mut conditions) = (call.release.has(VALKEY), Vec::new());
        while let [word, after @ ..] = rest {
            if !parsed.fields.is_empty() && !call.release.has(ANY_ORDER) {
                return Err(wrong_count(call));
            }
            let among = |options: &[&'static str]| options.iter().copied().find(|option| is_option(word, option));
            rest = after;
            if is_option(word, "fields") && parsed.fields.is_empty() {
                (parsed.fields, rest) = split_fields(call, after, 1 + usize::from(is_set))?;
            } else if is_expire && (is_valkey || conditions.is_empty()) && among(&["nx", "xx", "gt", "lt"]).is_some() {
                conditions.push(word.clone());
                parsed.condition = expire_condition(&conditions)?;
            } else if let Some(option) =
                among(&["nx", "xx", "fnx", "fxx"]).filter(|option| is_set && (is_valkey || option.starts_with('f')))
            {
                let guard = if option.starts_with('f') { &mut parsed.field_guard } else { &mut parsed.key_guard };
                let wanted = if option.ends_with("nx") { Guard::Absent } else { Guard::Present };
                if std::mem::replace(guard, wanted) != Guard::None {
                    return Err(Refusal::syntax());
                }
            } else if let Some(option) =
                among(&["ex", "px", "exat", "pxat"]).filter(|_| (is_set || is_get) && !has_time)
            {
                let (time, after) = after.split_first().ok_or_else(Refusal::syntax)?;
                (parsed.when, rest, has_time) = (field_time(call, time, option)?, after, true);
            } else if !has_time && (is_set && is_option(word, "keepttl") || is_get && is_option(word, "persist")) {
                (parsed.when, has_time) = (if is_set { When::KEEP } else { When::NEVER }, true);
            } else {
                return Err(if parsed.fields.is_empty() { no_fields() } else { wrong_count(call) });
            }
        }
        if parsed.fields.is_empty() { Err(no_fields()) } else { Ok(parsed) }
    }
}

/// The fields that the first word counts, and the words after them.
fn split_fields<'a>(call: &Call, words: &'a [Word], words_each: usize) -> Result<(&'a [Word], &'a [Word]), Refusal> {
    let count = words.first().and_then(|count| usize::try_from(integer(count).ok()?).ok()).filter(|&count| count > 0);
    let count = count.ok_or_else(|| match call.name {
        _ if call.release.has(VALKEY) => wrong_count(call),
        "hgetex" | "hsetex" => Refusal::new("invalid number of fields"),
        "hexpire" | "hpexpire" | "hexpireat" | "hpexpireat" => {
            Refusal::new("Parameter `numFields` should be greater than 0")
        }
        _ => Refusal::new("Number of fields must be a positive integer"),
    })?;
    words[1..].split_at_checked(count.saturating_mul(words_each)).ok_or_else(|| wrong_count(call))
}

/// Unlike a key's, a field's time may be zero and may not be negative.
fn field_time(call: &Call, word: &[u8], unit_name: &str) -> Result<When, Refusal> {
    let is_valkey = call.release.has(VALKEY);
    if integer(word)? < 0 {
        return Err(if is_valkey { call.invalid_time() } else { Refusal::new("invalid expire time, must be >= 0") });
    }
    let when = call.time(word, TimeUnit::of_name(unit_name))?;
    if is_valkey || when.unix_millis <= Some(LATEST_UNIX_MILLIS) { Ok(when) } else { Err(call.invalid_time()) }
}

fn no_fields() -> Refusal {
    Refusal::new("Mandatory argument FIELDS is missing or not at the right position")
}

fn wrong_count(call: &Call) -> Refusal {
    Refusal::new(match call.release.has(VALKEY) {
        true => "numfields should be greater than 0 and match the provided number of fields",
        false => "The `numfields` parameter must match the number of arguments",
    })
}
