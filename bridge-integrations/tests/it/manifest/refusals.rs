use bridge_integrations::manifest;

use super::HEAD;

fn refusals(rest: &str) -> String {
    manifest::parse(&format!("{HEAD}{rest}")).expect_err(rest).to_string()
}

#[test]
fn each_mistake_is_refused_with_its_cause() {
    let issue = "credentials.issue = { post = '/t', secret = '$.t' }\ncredentials.revoke.delete";
    for (text, cause) in [
        ("format = 2\nnew = 1", "upgrade Bridge"),
        ("tols = {}", "did you mean `tools`?"),
        ("tools.t = { get = '/', qeury = {} }", "did you mean `query`?"),
        ("tools.t = { get = '/', parms = {} }", "did you mean `params`?"),
        ("tools.t = { get = '/', post = '/' }", "exactly one of `get`"),
        ("tools.t.get = 'https://other.test/'", "starts with `/`"),
        ("tools.t.get = '/{{actor.nmae}}'", "did you mean `actor.name`?"),
        ("tools.t.get = '/{{args.a}'", "has no `}}`"),
        ("tools.t = { get = '/{{args.b}}', params.a = 'string' }", "`args.b` has no value"),
        ("tools.t = { get = '/', params.a = 'strng' }", "did you mean `string`?"),
        ("tools.t = { get = '/', params.query = 'string', typed = ['qery'] }", "`query`?"),
        ("tools.t = { get = '/', schema.'$ref' = 'other.json' }", "not a valid JSON Schema"),
        ("oracle.q = { get = '/', value = 'items' }", "not a JSONPath"),
        ("oracle.q = { get = '/', value = '$[?@.a]', pages.page = 'p' }", "give `items`"),
        ("oracle.q.get = '/{{message}}'", "`message` has no value"),
        ("headers.admin.Authorization = '{{credential}}'", "`credential` has no value"),
        ("transport.ca = 'no-such.pem'", "cannot be read"),
        (&format!("{issue} = '/t'"), "one run's credential"),
        (&format!("{issue} = '/t/{{{{lease.id}}}}'"), "`issue` needs `id`"),
        (&format!("{issue} = '/t/{{{{lease.key}}}}'"), "never tells the product"),
    ] {
        let found = refusals(text);
        assert!(found.contains(cause) && found.lines().count() == 1, "{text}\n{found}");
    }
}

#[test]
fn a_secret_never_goes_into_an_actors_request() {
    for text in [
        "headers.actor.X = '{{secrets.s}}'",
        "tools.t.get = '/{{secrets.s}}'",
        "tools.t = { get = '/', headers.X.basic = 'a:{{secrets.s}}' }",
        "publish = { post = '/', json.a = [{ b = '{{ secrets.s }}' }] }",
    ] {
        let found = refusals(&format!("secrets.s = 'A token.'\n{text}"));
        assert!(found.contains("only into admin requests"), "{found}");
    }
}

#[test]
fn a_literal_secret_is_refused_and_not_repeated() {
    for text in [
        "secrets.token = 'ghp_s3cret'",
        "secrets.token = { value = 's3cret' }",
        "headers.admin.Authorization = 'Bearer s3cret'",
        "headers.actor.X-Api-Key = 's3cret'",
        "headers.admin.Authorization.basic = 'root:s3cret'",
        "oracle.q = { get = '/', query.api_key = 's3cret' }",
        "oracle.q.get = '/a?b=c&api_key=s3cret'",
        "transport.proxy = 'http://ann:s3cret@proxy.test'",
    ] {
        let refused = manifest::parse(&format!("{HEAD}{text}")).expect_err(text);
        let shown = refused.iter().map(|refusal| format!("{refusal:?}")).collect::<String>();
        assert!(!shown.contains("s3cret"), "{shown}");
    }
}

#[test]
fn every_mistake_is_reported_at_once_with_its_line() {
    let found = refusals("[tools.a]\nget = 'a'\nabuot = ''\n[oracle.b]\nget = '/{{x}}'");
    let lines: Vec<_> = found.lines().filter_map(|line| line.split(':').nth(1)).collect();
    assert_eq!(lines, ["8", "5", "6"], "{found}");
}
