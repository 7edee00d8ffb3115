//! Takes the settings that concern expiry from a redis.conf, a reply to CONFIG GET, or a file that deploys a server.

mod deployment;
mod json;
mod lines;
mod names;

use std::path::{Path, PathBuf};

use crate::error::{Problem, Result, excerpt};
use crate::model::{Model, Settings};
use crate::text_file;
use crate::workload::Override;

const MOST_FILES: usize = 1000;
const MOST_NESTING: usize = 16;
const ONE_SERVER: &str = "keep only the primary's part, or give what `redis-cli config get '*'` prints on it";

#[derive(Debug, Default)]
pub(crate) struct RedisConf {
    /// The last line that gives each setting.
    settings: Vec<Setting>,
    /// Every file that an `include` named.
    pub included: Vec<PathBuf>,
    /// The patterns of `include` that matched no file.
    unmatched: Vec<String>,
    /// Whether it has any setting of a server, of use here or not.
    names_a_setting: bool,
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
        let text = text_file::read(path)?;
        conf.read_text(&text, path, 0)?;
        if !conf.names_a_setting {
            let damage =
                json::fault(&text).map_or(String::new(), |fault| format!(", and it is not whole JSON: {fault}"));
            let fix = "give the server's redis.conf, or what `redis-cli config get '*'` prints";
            return Err(
                Problem::new(format!("no line of it is a setting of the server{damage}"), fix).at(path.display())
            );
        }
        Ok(conf)
    }

    fn read_text(&mut self, text: &str, path: &Path, nesting: usize) -> Result<()> {
        let file = path.display().to_string();
        if text.contains('\0') {
            return Err(Problem::new("this is not a text file", "give the server's redis.conf").at(file));
        }
        let text = &text_file::unfenced(text);
        if let Some(settings) = json::settings(text) {
            return settings.iter().try_for_each(|(name, value)| self.set_once(name, value, &file));
        }
        let text = text.replace("\r\n", "\n");
        let all: Vec<&str> = text.split(['\n', '\r']).collect();
        if deployment::is_one(&all) {
            let settings = deployment::settings(&all).map_err(|problem| problem.at(&file))?;
            return settings
                .iter()
                .try_for_each(|(name, value, line)| self.set_once(name, value, &format!("{file}:{line}")));
        }
        let mut filled = all.into_iter().zip(1..).filter(|(line, _)| !line.trim().is_empty()).peekable();
        while let Some((line, number)) = filled.next() {
            let (place, next) = (format!("{file}:{number}"), filled.peek().map_or("", |&(next, _)| next));
            for (name, value) in lines::settings(line, next).map_err(|problem| problem.at(&place))? {
                if name.eq_ignore_ascii_case("include") && !value.is_empty() {
                    self.include(value, path, &place, nesting)?;
                }
                self.set(name, value, &place);
            }
        }
        Ok(())
    }

    /// A later value replaces an earlier one.
    fn set(&mut self, name: &str, value: &str, place: &str) {
        self.names_a_setting = true;
        if let Some(name) = names::modelled(name).filter(|_| !value.is_empty()) {
            self.settings.retain(|setting| setting.name != name);
            self.settings.push(Setting { name, value: as_the_server_takes(name, value), place: place.to_owned() });
        }
    }

    /// For a file that may describe several servers, in which order says nothing.
    fn set_once(&mut self, name: &str, value: &str, place: &str) -> Result<()> {
        let earlier = self.settings.iter().find(|setting| Some(setting.name) == names::modelled(name));
        if let Some(earlier) = earlier.filter(|earlier| earlier.value != as_the_server_takes(earlier.name, value)) {
            let what = format!("`{name}` is both `{}` and `{}`", excerpt(&earlier.value), excerpt(value));
            return Err(Problem::new(what, ONE_SERVER).at(place));
        }
        self.set(name, value, place);
        Ok(())
    }

    fn include(&mut self, pattern: &str, from: &Path, place: &str, nesting: usize) -> Result<()> {
        let files = included_files(pattern, from).ok_or_else(|| {
            let what = format!("the included file `{}` is not there", excerpt(pattern));
            Problem::new(what, "copy it beside this file, or remove the line").at(place)
        })?;
        self.unmatched.extend(files.is_empty().then(|| excerpt(pattern)));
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
        for pattern in &self.unmatched {
            note += &format!("; `include {pattern}` matches no file here, so what it would set is missing");
        }
        let change = |it: &&Setting| Override::text(&format!("server.{}", it.name), &it.value, &it.place);
        (taken.iter().map(change).collect(), note)
    }
}

/// The server clamps `hz` where it refuses other settings. Some numbers that it takes are past any use.
fn as_the_server_takes(name: &str, value: &str) -> String {
    const MOST_DATABASES: u64 = 16_384;
    const MOST_MEMORY: u64 = 1 << 50;
    match (name, value.parse::<u64>()) {
        ("hz", Ok(hz)) => hz.clamp(1, 500).to_string(),
        ("databases", Ok(databases)) => databases.min(MOST_DATABASES).to_string(),
        ("maxmemory", Ok(bytes)) if bytes > MOST_MEMORY => "0".to_owned(),
        _ => value.to_owned(),
    }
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
            (
                "include /no/such/folder/c.conf\ninclude none/*.conf",
                "took hz 40; `include none/*.conf` matches no file here, so what it would set is missing",
            ),
            ("port 6379\nmaxmemory-clients 5%", "no setting in it concerns expiry"),
            ("hz 9\ndynamic-hz yes", "took hz 9; left out dynamic-hz yes, since a chosen model has no such setting"),
        ] {
            assert_eq!(note_of(text, "valkey-9.1").unwrap(), note);
        }
    }

    #[test]
    fn config_get_is_read_in_every_form_and_so_is_a_deployment() {
        let fixture =
            |name| std::fs::read_to_string(crate::import::mutation::fixture(&format!("conf/{name}"))).unwrap();
        let all = "took hz 50, maxmemory 268435456, maxmemory-policy allkeys-lru";
        for name in ["get-terminal.txt", "get-piped.txt", "get.json"] {
            assert_eq!(note_of(&fixture(name), "redis-7.2").unwrap(), all);
        }
        for text in [
            "127.0.0.1:6379> config get *\n 9) \"include\"\n10) \"\"\n11) \"hz\"\n12) \"50\"\n127.0.0.1:6379>",
            "logfile\n\ninclude\n\nhz\n50\nsave\n3600 1\n",
            "include \nhz 50\n",
            "1# \"include\" => \"\"\n2# \"hz\" => \"50\"",
            r#""dir","/a\"b","hz","50","logfile","""#,
            r#"["dir","/data","hz","50"]"#,
            "{b'port': b'6379', b'hz': b'50'}",
            "{'hz': 50,\n 'port': '6379'}",
            r#"{"Parameters": [{"Name": "hz", "Value": "50"}, {"Name": "maxmemory-policy"}]}"#,
            "args:\n  - --hz\n  - \"50\"\n",
            "docker run redis --hz 50",
        ] {
            assert_eq!(note_of(text, "redis-7.2").unwrap(), "took hz 50", "{text}");
        }
        for (name, note) in [
            ("parameter-group.json", "took maxmemory-policy volatile-lru, active-expire-effort 7"),
            ("compose.yml", "took maxmemory 256mb, maxmemory-policy allkeys-lru, hz 50"),
            ("configmap.yaml", "took appendonly yes, maxmemory 256mb, hz 50, maxmemory-policy allkeys-lru"),
        ] {
            assert_eq!(note_of(&fixture(name), "redis-7.2").unwrap(), note);
        }
    }

    #[test]
    fn a_bad_line_is_refused_by_its_number() {
        for (text, message) in [
            ("\nhz=100", "redis.conf:2: `hz=100` does not give one value"),
            ("maxmemory 2 gb", "redis.conf:1: `maxmemory 2 gb` does not give one value"),
            ("# hz 5\nHello there\n", "redis.conf: no line of it is a setting"),
            ("services:\n  web:\n    image: nginx", "redis.conf: no line of it is a setting"),
            ("a:\n  hz: 5\nb:\n  hz: 6", "redis.conf:4: `hz` is both `5` and `6`"),
            ("a:\n  command: redis-server --hz 5\nb:\n  command: redis-server", "starts several servers"),
            ("include gone.conf", "redis.conf:1: the included file `gone.conf` is not there"),
            ("include redis.conf", "redis.conf:1: includes nest over 16 deep"),
        ] {
            let error = note_of(text, "redis-7.2").unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        }
    }

    #[test]
    fn no_damage_makes_it_panic() {
        for name in
            ["redis.conf", "get-terminal.txt", "get.json", "parameter-group.json", "configmap.yaml", "compose.yml"]
        {
            crate::import::mutation::survives(&format!("conf/{name}"), |bytes| {
                let _ =
                    RedisConf::default().read_text(&String::from_utf8_lossy(bytes), Path::new("none/redis.conf"), 0);
            });
        }
    }
}
