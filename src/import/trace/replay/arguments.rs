//! Kinds of argument that commands on several types of value share.

use crate::import::trace::shadow::End;
use crate::request::command::{Keys, Refusal, Word, integer, is_option};

pub(super) fn float(word: &[u8]) -> Option<f64> {
    str::from_utf8(word).ok()?.parse().ok().filter(|number: &f64| !number.is_nan())
}

/// An integer from zero up.
pub(super) fn count(word: &[u8]) -> Result<usize, Refusal> {
    usize::try_from(integer(word)?).map_err(|_| Refusal::syntax())
}

/// The words that the first one counts, and those after them.
pub(super) fn counted(words: &[Word]) -> Result<(&[Word], &[Word]), Refusal> {
    let (number, rest) = words.split_first().ok_or_else(Refusal::syntax)?;
    rest.split_at_checked(count(number)?).filter(|(named, _)| !named.is_empty()).ok_or_else(Refusal::syntax)
}

pub(super) fn after_option<'a>(words: &'a [Word], option: &str) -> Option<&'a [Word]> {
    words.iter().position(|word| is_option(word, option)).map(|index| &words[index + 1..])
}

/// The word after an option.
pub(super) fn operand<'a>(words: &'a [Word], option: &str) -> Option<&'a Word> {
    after_option(words, option)?.first()
}

pub(super) fn has_option(words: &[Word], option: &str) -> bool {
    after_option(words, option).is_some()
}

pub(super) fn end(word: &[u8]) -> Result<End, Refusal> {
    let ends = [("left", End::First), ("min", End::First), ("right", End::Last), ("max", End::Last)];
    ends.into_iter().find(|(name, _)| is_option(word, name)).map(|(_, end)| end).ok_or_else(Refusal::syntax)
}

/// What `LIMIT offset count` leaves of `all`. A negative count leaves all the rest.
pub(super) fn limited<T>(
    all: impl IntoIterator<Item = T>,
    options: &[Word],
) -> Result<impl Iterator<Item = T>, Refusal> {
    let (offset, most) = match after_option(options, "limit") {
        Some([offset, most, ..]) => (integer(offset)?, integer(most)?),
        Some(_) => return Err(Refusal::syntax()),
        None => (0, -1),
    };
    Ok(all.into_iter().skip(offset.max(0) as usize).take(usize::try_from(most).unwrap_or(usize::MAX)))
}

/// The arguments of any command that pops from a list or a sorted set.
pub(super) struct Pop<'a> {
    pub names: &'a [Word],
    pub end: End,
    pub count: usize,
    /// In seconds, if it blocks.
    pub timeout: Option<&'a Word>,
}

impl<'a> Pop<'a> {
    pub(super) fn parse(command: &str, args: &'a [Word]) -> Result<Self, Refusal> {
        let blocks = command.starts_with('b');
        let named_end = if command.ends_with("lpop") || command.ends_with("min") { End::First } else { End::Last };
        let count_or_one = |word: Option<&Word>| word.map_or(Ok(1), |word| count(word));
        if command.ends_with("mpop") {
            let (names, options) = counted(&args[usize::from(blocks)..])?;
            let end = end(options.first().ok_or_else(Refusal::syntax)?)?;
            Ok(Self { names, end, count: count_or_one(operand(options, "count"))?, timeout: blocks.then(|| &args[0]) })
        } else if blocks {
            Ok(Self { names: &args[..args.len() - 1], end: named_end, count: 1, timeout: args.last() })
        } else {
            Ok(Self { names: &args[..1], end: named_end, count: count_or_one(args.get(1))?, timeout: None })
        }
    }
}

pub(super) fn keys_among(args: &[Word], keys: Keys) -> Result<&[Word], Refusal> {
    Ok(match keys {
        Keys::First => &args[..1],
        Keys::FirstTwo => &args[..2],
        Keys::Second => args.get(1..2).unwrap_or_default(),
        Keys::All => args,
        Keys::Counted => counted(args)?.0,
        Keys::Streams => {
            after_option(args, "streams").map(|rest| &rest[..rest.len() / 2]).ok_or_else(Refusal::syntax)?
        }
    })
}
