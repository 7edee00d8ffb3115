//! TLS, and clusters whose nodes are not where they say. Certificates are made with `openssl`.

use std::net::TcpListener;
use std::process::Command;

use super::*;
use crate::real_pair::free_port;

const NEW_KEY: &str = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes";

fn openssl(scratch: &Scratch, arguments: &str) {
    let output = Command::new("openssl").args(arguments.split(' ')).current_dir(scratch.path("")).output();
    Printed::expecting(0, output.expect("openssl is installed"));
}

/// With an authority, `ca.crt`, and another that signs nothing.
fn with_authority() -> Scratch {
    let scratch = Scratch::new();
    for name in ["ca", "other"] {
        openssl(
            &scratch,
            &format!("req -x509 {NEW_KEY} -subj /CN=Authority -days 1 -keyout {name}.key -out {name}.crt"),
        );
    }
    scratch
}

/// With no `host` it has no extensions, like those of Redis's `gen-test-certs.sh`. Before OpenSSL 3.2 that makes it version 1.
fn certify(scratch: &Scratch, name: &str, host: Option<&str>) {
    openssl(scratch, &format!("req -new {NEW_KEY} -subj /O=Redis/CN=Generic-cert -keyout {name}.key -out request"));
    scratch.write("extensions", format!("subjectAltName=DNS:{}", host.unwrap_or_default()));
    let extensions = if host.is_some() { " -extfile extensions" } else { "" };
    openssl(
        scratch,
        &format!("x509 -req -in request -CA ca.crt -CAkey ca.key -set_serial 1 -days 1 -out {name}.crt{extensions}"),
    );
}

/// Also gives its port for TLS.
fn tls_server(scratch: &Scratch, name: &str, settings: &str) -> (Server, u16) {
    let (port, folder) = (free_port(), scratch.path("").display().to_string());
    let files = format!(
        "tls-cert-file {folder}/{name}.crt\ntls-key-file {folder}/{name}.key\ntls-ca-cert-file {folder}/ca.crt"
    );
    (Server::start(&format!("tls-port {port}\n{files}\n{settings}")), port)
}

fn report(scratch: &Scratch, arguments: &str) -> Value {
    let printed = scratch.run(&format!("diagnose {arguments} --watch 1s --out out --format json"));
    assert!(!scratch.read("out/report.html").contains("NaN"));
    serde_json::from_str(&printed.stdout).unwrap()
}

#[test]
fn certificates_like_those_of_rediss_own_script_work_and_a_wrong_one_is_named() {
    let scratch = with_authority();
    certify(&scratch, "redis", None);
    certify(&scratch, "elsewhere", Some("cache.example"));
    let client = "--cert redis.crt --key redis.key";
    let url = |port: u16| format!("--url rediss://127.0.0.1:{port}");
    for protocol in ["TLSv1.2", "TLSv1.3"] {
        let (_server, port) = tls_server(&scratch, "redis", &format!("tls-protocols {protocol}"));
        assert!(report(&scratch, &format!("{} --cacert ca.crt {client}", url(port)))["now"]["used_memory"].is_u64());
        scratch.refuses(&format!("diagnose {} --cacert other.crt {client}", url(port)), &["cannot trust", "#insecure"]);
        scratch.refuses(&format!("diagnose {} --cacert ca.crt", url(port)), &["--cert"]);
    }
    let (server, port) = tls_server(&scratch, "elsewhere", "");
    scratch.refuses(&format!("diagnose {} --cacert ca.crt {client}", url(port)), &["cannot trust", "name"]);
    scratch.refuses(&format!("diagnose {}#insecure --cert ca.crt --key other.key", url(port)), &["not the key"]);
    scratch.refuses(&format!("diagnose --url 127.0.0.1:{port}"), &["rediss://"]);
    report(&scratch, &format!("{}#insecure {client}", url(port)));
    drop(server);

    let (_self_signed, port) = tls_server(&scratch, "other", "tls-auth-clients no");
    report(&scratch, &format!("{} --cacert other.crt", url(port)));
    scratch.refuses(&format!("diagnose {} --cacert ca.crt", url(port)), &["cannot trust"]);
}

/// Gives each of two nodes half of the slots and some keys. `bus` is the port that the second one's bus is 10,000 above.
fn join(nodes: [&Server; 2], bus: u16) {
    let mut connections = nodes.map(Server::connect);
    for (connection, first) in connections.iter_mut().zip([0, 8192]) {
        redis::cmd("CLUSTER").arg("ADDSLOTS").arg(Vec::from_iter(first..first + 8192)).exec(connection).unwrap();
    }
    send(&mut connections[0], &format!("CLUSTER MEET 127.0.0.1 {bus}"));
    for (connection, prefix) in connections.iter_mut().zip(["user:{b}:", "user:{a}:"]) {
        wait_for_cluster(connection);
        fill(connection, prefix, 500, 100, |key| 600_000 + key * 2000);
    }
}

#[test]
fn a_cluster_that_announces_addresses_is_trusted_by_the_name_that_was_given() {
    let scratch = with_authority();
    certify(&scratch, "node", Some("localhost"));
    let [(one, port), (other, bus)] =
        [(); 2].map(|()| tls_server(&scratch, "node", "cluster-enabled yes\ntls-cluster yes"));
    join([&one, &other], bus);
    let report = report(
        &scratch,
        &format!("--url rediss://localhost:{port} --cluster --cacert ca.crt --cert node.crt --key node.key"),
    );
    assert_eq!(
        (report["primaries"].as_array().unwrap().len(), report["now"]["keys"].as_f64()),
        (2, Some(1000.0)),
        "{report}"
    );
}

#[test]
fn behind_nat_the_given_node_is_examined_and_the_others_once_they_are_named() {
    // The announced ports lead to something that hangs up.
    let nowhere = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = nowhere.local_addr().unwrap().port();
    std::thread::spawn(move || nowhere.incoming().for_each(drop));
    let [one, other] = [(); 2].map(|()| Server::start("cluster-enabled yes"));
    join([&one, &other], other.port);
    for node in [&one, &other] {
        send(&mut node.connect(), &format!("CONFIG SET cluster-announce-port {port}"));
    }
    let slots = || format!("{:?}", redis::cmd("CLUSTER").arg("SLOTS").query::<redis::Value>(&mut one.connect()));
    eventually("the ports to be announced", || (slots().matches(&format!("int({port})")).count() == 2).then_some(()));

    let (scratch, url) = (Scratch::new(), format!("--url 127.0.0.1:{} --cluster", one.port));
    let alone = report(&scratch, &url);
    assert_eq!(alone["now"]["keys"].as_f64(), Some(500.0));
    assert_says(&alone["causes"].to_string(), &["1 of the cluster's 2 primaries", "--node"]);
    let both = report(&scratch, &format!("{url} --node 127.0.0.1:{}", other.port));
    assert_eq!((both["now"]["keys"].as_f64(), both["causes"].as_array().unwrap().len()), (Some(1000.0), 0), "{both}");
}
