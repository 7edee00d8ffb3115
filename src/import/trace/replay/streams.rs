//! Commands on streams and their consumer groups.

use super::arguments::{after_option, count, counted, has_option, operand};
use super::{Missing, REFUSED, Replay, Sent, UNMODELLED};
use crate::import::trace::cells::digits;
use crate::import::trace::shadow::{Content, End, Entry, Stream, StreamId, Trim, TrimTo};
use crate::model::CollectionKind;
use crate::request::command::{Word, is_option};

/// How many entries a trim with `~` removes at most, unless it has a LIMIT.
const DEFAULT_TRIM_LIMIT: u64 = 10_000;

/// What XADD takes before its id, and XTRIM after its key.
struct Options<'a> {
    missing: Missing,
    trim: Option<Trim>,
    rest: &'a [Word],
}

impl<'a> Replay<'a> {
    pub(super) fn stream_command(&mut self) -> Sent<'a> {
        let (name, rest) = self.call.args.split_first().ok_or(REFUSED)?;
        match self.call.name {
            "xadd" => self.add_entry(name, Options::parse(rest).ok_or(REFUSED)?),
            "xtrim" => {
                let trim = Options::parse(rest).and_then(|options| options.trim).ok_or(REFUSED)?;
                self.change_stream(name, Missing::Leave, |stream| stream.trim(trim))
            }
            "xdel" => self.delete_entries(name, rest, None),
            "xdelex" => self.delete_entries(name, counted(after_option(rest, "ids").ok_or(REFUSED)?)?.0, None),
            "xackdel" => {
                self.delete_entries(name, counted(after_option(&rest[1..], "ids").ok_or(REFUSED)?)?.0, rest.first())
            }
            "xack" => {
                self.change_stream(name, Missing::Leave, |stream| stream.acknowledge(&rest[0], rest.len() as u64 - 1))
            }
            "xgroup" => self.change_group(name, rest),
            "xreadgroup" => self.read_as_group(&rest[0], &rest[2..]),
            _ => Err(UNMODELLED),
        }
    }

    fn add_entry(&mut self, name: &[u8], options: Options) -> Sent<'a> {
        let (id, fields) = options.rest.split_first().ok_or(REFUSED)?;
        if fields.is_empty() || fields.len() % 2 == 1 {
            return Err(REFUSED);
        }
        let (millis, sequence) = match &id[..] {
            b"*" => (self.call.clock.now as u64, None),
            [millis @ .., b'-', b'*'] => (digits(millis).ok_or(REFUSED)?, None),
            id => stream_id(id).map(|(millis, sequence)| (millis, Some(sequence))).ok_or(REFUSED)?,
        };
        self.change_stream(name, options.missing, |stream| {
            stream.add(sequence.map_or(stream.next_id(millis), |sequence| (millis, sequence)), &Entry::new(fields));
            options.trim.into_iter().for_each(|trim| stream.trim(trim));
        })
    }

    /// They are also acknowledged, if there is a `group`.
    fn delete_entries(&mut self, name: &[u8], ids: &[Word], group: Option<&Word>) -> Sent<'a> {
        let ids: Vec<_> = ids.iter().map(|id| stream_id(id)).collect::<Option<_>>().ok_or(REFUSED)?;
        self.change_stream(name, Missing::Leave, |stream| {
            group.into_iter().for_each(|group| stream.acknowledge(group, ids.len() as u64));
            ids.into_iter().for_each(|id| stream.delete(id));
        })
    }

    fn change_group(&mut self, verb: &[u8], words: &[Word]) -> Sent<'a> {
        match words {
            [name, group, id, options @ ..] if is_option(verb, "create") => {
                let missing = if has_option(options, "mkstream") { Missing::Create } else { Missing::Leave };
                let start = if id == b"$" { End::Last } else { End::First };
                self.change_stream(name, missing, |stream| stream.add_group(group, start))
            }
            [name, group] if is_option(verb, "destroy") => {
                self.change_stream(name, Missing::Leave, |stream| stream.remove_group(group))
            }
            _ => Ok(self.look_up_each(words.get(..1).unwrap_or_default())?),
        }
    }

    /// XREADGROUP. Only the id `>` delivers new entries, and only it waits for them.
    fn read_as_group(&mut self, group: &[u8], words: &'a [Word]) -> Sent<'a> {
        let streams = after_option(words, "streams").ok_or(REFUSED)?;
        let (options, (names, ids)) = (&words[..words.len() - streams.len()], streams.split_at(streams.len() / 2));
        let number = |option| operand(options, option).map(|word| count(word)).transpose();
        let most = number("count")?.filter(|&most| most > 0).map_or(u64::MAX, |most| most as u64);
        let has_news = |(name, id): (&Word, &Word)| {
            let stream = self.live(name).map(|held| &held.content);
            id != b">" || stream.is_some_and(|it| !matches!(it, Content::Stream(it) if it.unread(group) == 0))
        };
        if let (Some(millis), false) = (number("block")?, names.iter().zip(ids).any(has_news)) {
            return Err(self.wait(names, millis as f64 / 1000.0));
        }
        for (name, id) in names.iter().zip(ids) {
            self.change_stream(name, Missing::Leave, |stream| {
                let delivered = stream.deliver(group, if id == b">" { most } else { 0 });
                stream.acknowledge(group, if has_option(options, "noack") { delivered } else { 0 });
            })?;
        }
        Ok(())
    }

    fn change_stream(&mut self, name: &[u8], missing: Missing, change: impl FnOnce(&mut Stream)) -> Sent<'a> {
        let change_content = |content: &mut Content| {
            let Content::Stream(stream) = content else { return None };
            change(stream);
            Some(())
        };
        self.change(CollectionKind::Stream, name, missing, change_content).map(drop)
    }
}

impl<'a> Options<'a> {
    fn parse(words: &'a [Word]) -> Option<Self> {
        let mut options = Self { missing: Missing::Create, trim: None, rest: words };
        while let [word, rest @ ..] = options.rest {
            let operands = match &word.to_ascii_lowercase()[..] {
                b"nomkstream" => {
                    options.missing = Missing::Leave;
                    0
                }
                strategy @ (b"maxlen" | b"minid") => {
                    let sign = rest.first().filter(|&sign| sign == b"~" || sign == b"=");
                    let bound = rest.get(usize::from(sign.is_some()))?;
                    let to =
                        if strategy == b"maxlen" { TrimTo::Len(digits(bound)?) } else { TrimTo::Id(stream_id(bound)?) };
                    let whole_nodes_up_to = sign.filter(|&sign| sign == b"~").map(|_| DEFAULT_TRIM_LIMIT);
                    options.trim = Some(Trim { to, whole_nodes_up_to });
                    1 + usize::from(sign.is_some())
                }
                b"limit" => {
                    let limit = options.trim.as_mut()?.whole_nodes_up_to.as_mut()?;
                    *limit = digits(rest.first()?).map(|most| if most == 0 { u64::MAX } else { most })?;
                    1
                }
                b"keepref" | b"delref" | b"acked" => 0,
                b"idmpauto" => 1,
                b"idmp" => 2,
                _ => break,
            };
            options.rest = rest.get(operands..)?;
        }
        Some(options)
    }
}

/// `TIME-SEQUENCE`, or `TIME`.
fn stream_id(word: &[u8]) -> Option<StreamId> {
    let mut parts = word.splitn(2, |&byte| byte == b'-');
    Some((digits(parts.next()?)?, parts.next().map_or(Some(0), digits)?))
}
