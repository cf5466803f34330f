use super::mask;

/// Each secret is between `«` and `»`.
const SECRETS: &str = r#"
postgres://app:«hunter2»@db:5432/shop?sslmode=disable
redis://:«p@ss»@cache:6379 and amqp://guest:«a/b#c»@mq/
cloning https://«0123abcd»@git.test/a.git
dial app:«hunter2»@tcp(db:3306)/shop failed
app:«hunter2»@db.shop:5432
jdbc:oracle:thin:scott/«tiger»@db:1521
host=db password=«hunter2» dbname=shop
DB_PASSWORD=«a,b&c» PGPASSWORD='«two words»' DB_PASS=«x» STRIPE_KEY=«abc»
Server=db;Pwd=«hunter2»;
password = «hunter2»
  password: «correct horse battery»
using password: «swordfish» for app
login with password: «secret»
client_secret: «mysecret»
got token: «a1b2c3» from vault
X-Api-Key: «0123456789abcdef»
{"user":"app","password":"«a\"b»","apiKey": "«k»","pin_secret":«1234»}
{"msg":"{\"token\":\"«abc»\",\"n\":1}"}
{'secret': '«abc»', :password => "«abc»"}
Config{User:app Password:«hunter2» Port:5432}
<password>«hunter2»</password>
serve --password «hunter2» --api-key=«abc» --token «abc» --port 80
['serve', '--password', '«hunter2»']
curl -u app:«hunter2» db
CREATE USER a WITH PASSWORD '«x»'; CREATE USER b IDENTIFIED BY '«y»'
GET /in?user=a&access_token=«abc»&key=«def»&page=2 HTTP/1.1
Authorization: Bearer «abc»
authorization: token «abc123»
map[Authorization:[Basic «YTpi»] Accept:[*/*]]
sent Bearer «abc.def-123» and Basic «YXBwOmh1bnRlcjI=»
Cookie: «sid=abc; theme=dark»
bad jwt «eyJhbGciOiJub25lIn0.eyJzdWIiOiJhIn0.c2ln».
id «AKIAEXAMPLEEXAMPLE00», «ghp_exampleexample», «xoxb-1-2-example», «sk-example0example0example»
signed with «q7Zr2LmX9vTb/4KdW8yHs1Pc+N6fGj3Ue5RaVo0B»
key «Zk3vQ9xLp2Wm7RtY8bNc4HdJ6sFg1AeU0oIqXw==» and «k3v9x2m7t8b4d6f1e0q5w7z2r8y4u6p1»
POST https://hooks.test/services/«q7Zr2LmX9vTb4KdW8yHs1PcN»
/data/password=«hunter2»: no such file
password=«pässwörd» é
"#;

const ORDINARY: &str = r#"
FATAL: password authentication failed for user "app"
Access denied for user 'app'@'10.0.0.7' (using password: YES)
token expired
invalid token: expired
failed to get token: Post "https://auth:8443/token": dial tcp 10.0.0.1:8443: connect: connection refused
cannot load secret: secrets "db" not found
could not refresh token: upstream closed the stream
reading password: permission denied
open /var/run/secrets/kubernetes.io/serviceaccount/token: no such file or directory
PermissionError: [Errno 13] Permission denied: '/etc/secrets/password'
cat: can't open '/run/secrets/token': No such file or directory
KeyError: 'DB_PASSWORD'
sh: DB_PASSWORD: parameter not set
flag --password is required
PASSWORD_FILE=/run/secrets/db PWD=/app TOKEN=/var/run/token password= user=app
{"token":null,"secretName":"db","max_tokens":5}
dial tcp vault-token:8200, auth:8080, reset-password:80 and [fd00::1]:5432
lookup token.auth.svc.cluster.local: no such host
postgres://app@db:5432/shop ssh://git@git.test/a http://web:8080/users/a@b.test
registry.test:5000/app:1.2@sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08
docker://nginx:1.25@sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08
/var/lib/kubelet/pods/3F2504E0-4f89-11d3-9a0c-0305e82c3301/volumes/kubernetes.io~secret/tls
/go/pkg/mod/github.com/jackc/pgx/v5@v5.5.0/conn.go:12 +0x1a4
at file:///app/node_modules/@scope/pkg/token.js:12:5
/nix/store/0c7k1m2p9x4v8z3b5n6q1w2r7y8d4f9g-glibc/lib/libc.so.6
/usr/lib/python3.12/site-packages/PIL/Image.cpython-312-x86_64-linux-gnu.so
at org.acme.AbstractAutowireCapableBeanFactory.getBeanOfTypeOrNullIfNotInScope(Token.java:12)
_ZNSt6vectorIiSaIiEE9push_backERKi auth::Token::new
pod sk-api-7d9f8b6c5d-x2x9z ran npm_lifecycle_event
Basic authentication failed, Bearer token missing, Bearer realm="x"
SyntaxError: Unexpected token < in JSON at position 0
--- PASS: TestLogin (0.00s)
expected -----BEGIN PRIVATE KEY----- in /etc/tls/tls.key
"#;

#[test]
fn secrets_go_and_the_rest_of_their_line_stays() {
    let wrong = SECRETS.lines().filter_map(|case| {
        let parts = case.split(['«', '»']).enumerate();
        let expected: String = parts.map(|(index, part)| if index % 2 == 0 { part } else { "***" }).collect();
        let masked = mask(&case.replace(['«', '»'], ""));
        (masked != expected || mask(&masked) != expected).then_some(masked)
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn paths_addresses_and_errors_stay() {
    let wrong = ORDINARY.lines().filter(|line| mask(line) != *line).map(mask);
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_private_key_goes_even_if_one_end_is_cut_off() {
    let (begin, end, body) = ("-----BEGIN EC PRIVATE KEY-----", "-----END EC PRIVATE KEY-----", "A".repeat(64));
    assert_eq!(mask(&format!("a\n{begin}\n{body}\nAA==\n{end}\nb")), format!("a\n{begin}\n***\n***\n{end}\nb"));
    assert_eq!(mask(&format!("{begin}\\n{body}\\n{end}")), format!("{begin}***{end}"));
    assert_eq!(mask(&format!("{body}\nAA==\n{end}\nb")), format!("***\n***\n{end}\nb"));
    assert_eq!(mask(&format!("{begin}\n{body}\nkilled")), format!("{begin}\n***\nkilled"));
}

#[test]
fn text_cut_anywhere_keeps_its_lines() {
    for line in SECRETS.lines().chain(ORDINARY.lines()) {
        for (at, _) in line.char_indices() {
            for between in ["\n", "é\n", "\n\\\""] {
                assert_eq!(mask(&format!("{}{between}{}", &line[..at], &line[at..])).matches('\n').count(), 1);
            }
        }
    }
}
