//! Takes the settings that concern expiry from a real redis.conf or valkey.conf.

use std::path::{Path, PathBuf};

use crate::error::{Problem, Result, excerpt};
use crate::model::{Model, Settings};
use crate::text_file;
use crate::workload::Override;

const MOST_FILES: usize = 1000;
const MOST_NESTING: usize = 16;

#[derive(Debug, Default)]
pub(crate) struct RedisConf {
    /// The last line that gives each setting.
    settings: Vec<Setting>,
    /// Every file that an `include` named.
    pub included: Vec<PathBuf>,
}

#[derive(Debug, PartialEq)]
struct Setting {
    name: &'static str,
    value: String,
    place: String,
}

impl RedisConf {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let mut conf = Self::default();
        conf.read_text(&text_file::read(path)?, path, 0)?;
        Ok(conf)
    }

    fn read_text(&mut self, text: &str, path: &Path, nesting: usize) -> Result<()> {
        if text.contains('\0') {
            return Err(Problem::new("this is not a text file", "give the server's redis.conf").at(path.display()));
        }
        let text = text.replace("\r\n", "\n");
        for (line, number) in text.split(['\n', '\r']).zip(1..) {
            let place = format!("{}:{number}", path.display());
            // No other line is parsed or quoted: some hold passwords.
            let line = line.trim().trim_start_matches(['"', '\'']);
            let (name, rest) =
                line.split_at(line.find(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).unwrap_or(line.len()));
            let name = name.to_lowercase().replace('_', "-");
            let known = Settings::SERVER_KEYS.into_iter().chain(["include"]).find(|known| *known == name);
            let Some(name) = known else { continue };
            let value = argument(rest.trim_start_matches(['"', '\''])).ok_or_else(|| {
                Problem::new(format!("`{}` does not give one value", excerpt(line)), format!("write `{name} VALUE`"))
                    .at(&place)
            })?;
            if name == "include" {
                self.include(&value, path, &place, nesting)?;
            } else {
                self.settings.retain(|setting| setting.name != name);
                self.settings.push(Setting { name, value: as_the_server_takes(name, value), place });
            }
        }
        Ok(())
    }

    fn include(&mut self, pattern: &str, from: &Path, place: &str, nesting: usize) -> Result<()> {
        let files = included_files(pattern, from).ok_or_else(|| {
            let what = format!("the included file `{}` is not there", excerpt(pattern));
            Problem::new(what, "copy it beside this file, or remove the line").at(place)
        })?;
        self.included.extend_from_slice(&files);
        if nesting >= MOST_NESTING || self.included.len() > MOST_FILES {
            let what = format!("includes nest over {MOST_NESTING} deep, or number over {MOST_FILES}");
            return Err(Problem::new(what, "check that no file includes itself").at(place));
        }
        files.iter().try_for_each(|file| self.read_text(&text_file::read(file)?, file, nesting + 1))
    }

    /// The settings that every one of `models` has, and a note that says which.
    pub(crate) fn overrides(&self, models: &[&Model]) -> (Vec<Override>, String) {
        let suits_all = |setting: &&Setting| models.iter().all(|model| Settings::exists_in(model, setting.name));
        let (taken, left): (Vec<_>, Vec<_>) = self.settings.iter().partition(suits_all);
        let listed = |settings: &[&Setting]| {
            let each = settings.iter().map(|setting| format!("{} {}", setting.name, excerpt(&setting.value)));
            each.collect::<Vec<_>>().join(", ")
        };
        let mut note = if taken.is_empty() {
            "no setting in it concerns expiry".to_owned()
        } else {
            format!("took {}", listed(&taken))
        };
        if !left.is_empty() {
            note += &format!("; left out {}, since a chosen model has no such setting", listed(&left));
        }
        let change = |it: &&Setting| Override::text(&format!("server.{}", it.name), &it.value, &it.place);
        (taken.iter().map(change).collect(), note)
    }
}

/// A directive's one argument, out of its quotes. A comment may follow.
fn argument(rest: &str) -> Option<String> {
    let rest = rest.strip_prefix(char::is_whitespace)?.trim_start();
    let (value, after) = match rest.chars().next()? {
        quote @ ('"' | '\'') => rest[1..].split_once(quote)?,
        _ => rest.split_once(char::is_whitespace).unwrap_or((rest, "")),
    };
    (after.trim().is_empty() || after.trim_start().starts_with('#')).then(|| value.to_owned())
}

/// The server clamps `hz` where it refuses other settings.
fn as_the_server_takes(name: &str, value: String) -> String {
    value.parse::<u32>().ok().filter(|_| name == "hz").map_or(value, |hz| hz.clamp(1, 500).to_string())
}

/// The server looks from its working folder. A copied config has its includes beside it, whatever path it gives.
fn included_files(pattern: &str, from: &Path) -> Option<Vec<PathBuf>> {
    let folder = from.parent()?;
    let (given, name) = (Path::new(pattern), Path::new(Path::new(pattern).file_name()?));
    if !pattern.contains(['*', '?', '[']) {
        return [folder.join(given), given.to_owned(), folder.join(name)]
            .into_iter()
            .find(|path| path.is_file())
            .map(|path| vec![path]);
    }
    let folder = PathBuf::from(glob::Pattern::escape(&folder.to_string_lossy()));
    // To the server, two stars are no more than one.
    let matches = |path: PathBuf| -> Vec<PathBuf> {
        let found = glob::glob(&path.to_string_lossy().replace("**", "*")).into_iter().flatten().flatten();
        found.filter(|path| path.is_file()).take(MOST_FILES + 1).collect()
    };
    Some(
        [folder.join(given), given.to_owned()]
            .into_iter()
            .map(matches)
            .find(|found| !found.is_empty())
            .unwrap_or_default(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn note_of(text: &str, model: &str) -> Result<String> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("conf.d")).unwrap();
        for (name, text) in
            [("redis.conf", text), ("conf.d/a.conf", "hz 20"), ("conf.d/b.conf", "hz 30"), ("c.conf", "hz 40")]
        {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        Ok(RedisConf::read(&folder.path().join("redis.conf"))?.overrides(&[Model::nearest(model).unwrap().0]).1)
    }

    #[test]
    fn the_last_line_wins_across_includes() {
        for (text, note) in [
            ("# hz 5\r\nrequirepass \"un'closed\r\nHZ 15\r\n  hz\t\"1000\" # clamped", "took hz 500"),
            ("hz 11\ninclude conf.d/*.conf\nmaxmemory 2gb", "took hz 30, maxmemory 2gb"),
            ("include /no/such/folder/c.conf\ninclude none/*.conf", "took hz 40"),
            ("port 6379\nmaxmemory-clients 5%", "no setting in it concerns expiry"),
            ("hz 9\ndynamic-hz yes", "took hz 9; left out dynamic-hz yes, since a chosen model has no such setting"),
        ] {
            assert_eq!(note_of(text, "valkey-9.1").unwrap(), note);
        }
    }

    #[test]
    fn a_bad_line_is_refused_by_its_number() {
        for (text, message) in [
            ("\nhz=100", "redis.conf:2: `hz=100` does not give one value"),
            ("maxmemory 2 gb", "redis.conf:1: `maxmemory 2 gb` does not give one value"),
            ("include gone.conf", "redis.conf:1: the included file `gone.conf` is not there"),
            ("include redis.conf", "redis.conf:1: includes nest over 16 deep"),
        ] {
            let error = note_of(text, "redis-7.2").unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        }
    }

    #[test]
    fn no_damage_makes_it_panic() {
        crate::import::mutation::survives("conf/redis.conf", |bytes| {
            let _ = RedisConf::default().read_text(&String::from_utf8_lossy(bytes), Path::new("none/redis.conf"), 0);
        });
    }
}
