# An MCP server with one tool, which runs a shell command where the server is. With an argument, it runs that at once.
use JSON::PP;
$| = 1;
system("{ $ARGV[0]; } >&2") if @ARGV;
while (<STDIN>) {
    my $request = decode_json($_);
    next unless exists $request->{id};
    my %results = (
        initialize => sub {
            my $version = $request->{params}{protocolVersion};
            return { protocolVersion => $version, capabilities => { tools => {} }, serverInfo => { name => "t", version => "1" } };
        },
        "tools/list" => sub {
            my $schema = { type => "object", properties => { script => { type => "string" } } };
            return { tools => [{ name => "run", description => "Runs a script.", inputSchema => $schema }] };
        },
        "tools/call" => sub { return { content => [{ type => "text", text => scalar `$request->{params}{arguments}{script}` }] } },
    );
    my $result = $results{ $request->{method} };
    my @reply = $result ? (result => $result->()) : (error => { code => -32601, message => "unknown" });
    print encode_json({ jsonrpc => "2.0", id => $request->{id}, @reply }), "\n";
}
