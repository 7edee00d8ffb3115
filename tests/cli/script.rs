//! `ttlsim script`.

use crate::support::Scratch;

#[test]
fn replies_go_to_standard_output_and_events_to_standard_error() {
    let scratch = Scratch::new();
    let lines = [
        "\u{feff}# a comment",
        "set \"a key\" 'a value' PX 20",
        "",
        "GET \"a key\"",
        "Sleep 21 ms",
        "REPLICA dbsize",
        "GET \"a key\"",
        "NOPE",
    ];
    scratch.write("commands.txt", lines.join("\r\n"));
    let printed = scratch.exits(0, "script commands.txt");
    assert_eq!(printed.stdout, "OK\na value\n1\n\nERR unknown command 'NOPE', with args beginning with: \n");
    assert_eq!(printed.stderr, "0.021s expired a key (db 0)\n");
}

#[test]
fn it_reads_standard_input_and_takes_a_model() {
    let scratch = Scratch::new();
    scratch.write("commands.txt", "SET k v\nEXPIRE k 10 NX\n");
    for (model, reply) in [("redis-7.2", "1"), ("redis-6.2", "ERR wrong number of arguments for 'expire' command")] {
        let input = std::fs::File::open(scratch.path("commands.txt")).unwrap();
        let output = scratch.command(&format!("script --model {model}")).stdin(input).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), format!("OK\n{reply}\n"));
    }
}

#[test]
fn a_line_that_cannot_be_read_is_named() {
    let scratch = Scratch::new();
    for (line, cause) in
        [("sleep 150", "has no unit"), ("SET k \"v", "unbalanced quotes"), ("sleep 9y", "over the limit")]
    {
        scratch.write("commands.txt", format!("PING\n{line}\n"));
        let message = scratch.exits(2, "script commands.txt").stderr;
        assert!(message.contains("commands.txt:2") && message.contains(cause), "{message}");
    }
}
