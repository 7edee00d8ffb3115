//! The watchers of a server, or of a cluster's primaries as they come and go.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::board::{Board, News, Node, Trouble};
use super::history::Kept;
use super::remote::{Login, Remote, Server};
use super::schedule::Pace;
use super::watcher::{Options, Watcher};
use crate::error::Result;
use crate::metrics::doubt::Missed;
use crate::observe::{Announcement, Network, Past, Primaries, Reclaimer, Target};
use crate::units::Nanos;

/// Between two questions to a cluster about its primaries.
const CLUSTER_PERIOD: Duration = Duration::from_secs(10);
/// A primary that failed and was replaced shows as down for so long, so that some scrape sees it.
const FAILURE_SHOWN: Duration = Duration::from_secs(60);
/// Of reclaiming, while the server is down or refuses.
const PAUSE: Duration = Duration::from_secs(1);

/// It is given the server's address.
type Tell = dyn Fn(&str, News) + Send + Sync;

struct Member {
    target: Target,
    is_dismissed: Arc<AtomicBool>,
    /// It gives back its records, in case the node is a primary again.
    thread: JoinHandle<Past>,
    last_announced: Instant,
}

pub(crate) struct Fleet {
    board: Arc<Board>,
    tell: Arc<Tell>,
    login: Login,
    options: Options,
    kept: Option<Kept>,
    members: BTreeMap<String, Member>,
    dismissed: BTreeMap<String, JoinHandle<Past>>,
}

impl Fleet {
    /// Each look lasts for `look`.
    pub(crate) fn new(
        board: Arc<Board>,
        login: Login,
        look: Nanos,
        tell: impl Fn(&str, News) + Send + Sync + 'static,
    ) -> Self {
        let options = Options { pace: Pace::with_looks_of(look), shows_names: false, reclaims: false };
        Self {
            board,
            tell: Arc::new(tell),
            login,
            options,
            kept: None,
            members: BTreeMap::new(),
            dismissed: BTreeMap::new(),
        }
    }

    pub(crate) fn with(self, kept: Option<Kept>, shows_names: bool, reclaims: bool) -> Self {
        Self { kept, options: Options { shows_names, reclaims, ..self.options }, ..self }
    }

    pub(crate) fn watch_one(mut self) {
        self.enlist(self.login.target.clone(), false);
    }

    /// `named` are the user's own addresses of the other primaries. A cluster that is down is waited for, but one that
    /// answers and cannot be watched is refused.
    pub(crate) fn watch_cluster(mut self, named: Vec<String>) -> Result<()> {
        let seed = self.login.current()?;
        let mut known = None;
        match Network::open(&seed) {
            Ok(_) => known = self.enlist_primaries(find_primaries(&seed, &named)?),
            Err(error) => self.show_down(&seed.address(), error.into()),
        }
        thread::spawn(move || {
            loop {
                thread::sleep(CLUSTER_PERIOD);
                known = self.follow_cluster(&named, known.take());
            }
        });
        Ok(())
    }

    /// Gives what the cluster announces, if every primary of that is watched.
    fn follow_cluster(&mut self, named: &[String], known: Option<Announcement>) -> Option<Announcement> {
        let nodes = self.board.nodes();
        let answering = self.members.iter().filter(|(address, _)| nodes.get(*address).is_some_and(Node::is_up));
        // Any node knows the others. The user's own comes first, so that it keeps the address that the user gave.
        let targets = [self.login.target.clone()].into_iter().chain(answering.map(|(_, member)| member.target.clone()));
        let mut reached = targets.filter_map(|target| {
            let target = Login { target, ..self.login.clone() }.current().ok()?;
            Some((Announcement::of(&mut Network::open(&target).ok()?)?, target))
        });
        let answer = reached.next();
        drop(reached);
        let Some((announced, target)) = answer else { return self.try_alone(named) };
        if known.as_ref() == Some(&announced) && nodes.values().all(Node::is_up) {
            return known;
        }
        self.enlist_primaries(find_primaries(&target, named).ok()?)
    }

    /// For a server that was down at the start, and does not say what cluster it has.
    fn try_alone(&mut self, named: &[String]) -> Option<Announcement> {
        self.members.is_empty().then_some(())?;
        let found = self.login.current().and_then(|seed| find_primaries(&seed, named));
        self.enlist_primaries(found.map_err(|error| self.show_down(&self.login.target.address(), error.into())).ok()?)
    }

    fn enlist_primaries(&mut self, Primaries { reached, missed, announced }: Primaries) -> Option<Announcement> {
        let mut current: Vec<String> = reached.iter().map(Target::address).collect();
        reached.into_iter().for_each(|target| self.enlist(target, true));
        for (address, why) in missed {
            if why == Missed::AnotherServer {
                self.dismiss(&address);
            }
            match self.members.get_mut(&address) {
                // Its own watcher says why it is down.
                Some(member) => member.last_announced = Instant::now(),
                None => self.show_down(&address, Trouble::Missed(why)),
            }
            current.push(address);
        }
        for (address, node) in self.board.nodes().into_iter().filter(|(address, _)| !current.contains(address)) {
            let member = self.members.get(&address);
            if node.is_up() || member.is_none_or(|member| member.last_announced.elapsed() > FAILURE_SHOWN) {
                member.iter().for_each(|_| (self.tell)(&address, News::Left));
                self.dismiss(&address);
                self.board.lock().remove(&address);
            }
        }
        announced
    }

    fn show_down(&self, address: &str, trouble: Trouble) {
        let state = Some(Err(trouble.clone()));
        if self
            .board
            .lock()
            .insert(address.to_owned(), Node { state: state.clone(), ..Node::default() })
            .is_none_or(|was| was.state != state)
        {
            (self.tell)(address, News::Down(trouble));
        }
    }

    fn dismiss(&mut self, address: &str) {
        if let Some(member) = self.members.remove(address) {
            member.is_dismissed.store(true, Ordering::SeqCst);
            self.dismissed.insert(address.to_owned(), member.thread);
        }
    }

    fn enlist(&mut self, target: Target, is_of_cluster: bool) {
        let address = target.address();
        if let Some(member) = self.members.get_mut(&address) {
            return member.last_announced = Instant::now();
        }
        let kept = self.kept.as_mut().map_or(Vec::new(), |kept| kept.take(is_of_cluster.then(|| address.clone())));
        let post = Post {
            address: address.clone(),
            login: Login { target: target.clone(), ..self.login.clone() },
            board: self.board.clone(),
            tell: self.tell.clone(),
            is_dismissed: Arc::default(),
        };
        self.board.lock().insert(address.clone(), Node::default());
        let (options, earlier, is_dismissed) =
            (self.options, self.dismissed.remove(&address), post.is_dismissed.clone());
        if options.reclaims {
            let post = post.clone();
            thread::spawn(move || post.reclaim());
        }
        let thread = thread::spawn(move || {
            let past = earlier.and_then(|earlier| earlier.join().ok()).unwrap_or(kept);
            post.watch(Watcher::new(&post.address, is_of_cluster, past, options))
        });
        self.members.insert(address, Member { target, is_dismissed, thread, last_announced: Instant::now() });
    }
}

fn find_primaries(target: &Target, named: &[String]) -> Result<Primaries> {
    Primaries::of(target, &named.iter().map(|address| target.named_node(address)).collect::<Result<Vec<_>>>()?)
}

/// What the threads of one server share.
#[derive(Clone)]
struct Post {
    address: String,
    login: Login,
    board: Arc<Board>,
    tell: Arc<Tell>,
    is_dismissed: Arc<AtomicBool>,
}

impl Post {
    fn watch(&self, mut watcher: Watcher) -> Past {
        let mut server = Remote::new(self.login.clone());
        loop {
            let news = watcher.step(&mut server);
            let mut board = self.board.lock();
            if self.is_dismissed.load(Ordering::SeqCst) {
                return watcher.into_past();
            }
            board.insert(self.address.clone(), watcher.node.clone());
            drop(board);
            news.into_iter().for_each(|news| (self.tell)(&self.address, news));
        }
    }

    /// On a connection of its own, so that it goes on during a look. It begins after the first, which shows what it cures.
    fn reclaim(&self) {
        let (mut server, mut reclaimer) = (Remote::new(self.login.clone()), Reclaimer::new());
        let (mut is_connected, mut told) = (false, None);
        while !self.is_dismissed.load(Ordering::SeqCst) {
            let node = self.board.lock().get(&self.address).cloned().unwrap_or_default();
            let Some(is_awaited) = node.current_look().map(|look| look.probed.watched.listeners.is_anyone_listening())
            else {
                is_connected = false;
                thread::sleep(PAUSE);
                continue;
            };
            let count = |keys| _ = node.deleted.fetch_add(keys, Ordering::Relaxed);
            let connected = if is_connected { Ok(()) } else { server.connect().map_err(Trouble::from) };
            let trouble = connected.and_then(|()| Ok(reclaimer.round(&mut server, is_awaited, &count)?)).err();
            is_connected = trouble.is_none();
            if let Some(new) = trouble.clone().filter(|_| trouble != told) {
                (self.tell)(&self.address, News::CannotReclaim(new));
            }
            told = trouble;
            if !is_connected {
                thread::sleep(PAUSE * 5);
            }
        }
    }
}
