use bridge_core::capability::ToolResult;
use bridge_core::check::{any_reply, oracle, result};
use bridge_core::project::Data;
use bridge_core::{Batch, Bridge, Outcome, Script, Value, json};
use bridge_testkit::Call;
use bridge_testkit::fake::Product;

use crate::support::{job, read, run_batch, saying};

fn sent(product: &Product) -> Vec<String> {
    product
        .received()
        .into_iter()
        .filter(|one| one.call == Call::Send)
        .map(|one| one.subject)
        .collect()
}

fn rows(values: &[&str]) -> Data {
    Data::rows(values.iter().filter_map(|value| json!({ "v": value }).as_object().cloned()))
}

async fn sent_for(name: &str, bytes: &[u8]) -> Result<Vec<String>, String> {
    let (folder, product) = (tempfile::tempdir().expect("a folder"), Product::new());
    std::fs::write(folder.path().join(name), bytes).expect("a file");
    let text = format!(
        "[jobs.j]\nactor = 'clerk'\nerrand = 'x'\ngrant = ['*']\ndata = '{name}'\n\
         script = [{{ say = '{{{{row.vendor}}}}/{{{{ row.days }}}}' }}]"
    );
    let plans = read(&product, folder.path(), &text).and_then(|project| project.plans(["j"]));
    run_batch(&Bridge::in_memory(), Batch::new(plans.map_err(|all| all.to_string())?)).await;
    Ok(sent(&product))
}

#[tokio::test]
async fn a_data_file_gives_the_same_rows_however_it_was_saved() {
    let plain = "vendor,days\n\"Café, S.A.\",30\nGlobex,45\n";
    let utf16: Vec<u8> =
        format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin: Vec<u8> = plain.chars().map(|c| c as u8).collect();
    let texts = [
        plain.to_owned(),
        format!("\u{feff}{}", plain.replace('\n', "\r\n")),
        "vendor;days\nCafé, S.A.;30\n;\n\nGlobex;45".to_owned(),
        " Vendor \tDAYS\t\nCafé, S.A.\t30\t\nGlobex\t 45\t\n".to_owned(),
        format!("Vendors of 2026\n\n{plain}"),
        format!("Vendors of 2026,\n,\n{plain},\n"),
        format!("sep=,\n{plain}"),
        format!("# exported by Ann, today\n{plain}Total,75\n"),
        "#,vendor,days\n1,\"Café, S.A.\",30\n2,Globex,45\n,Total:,75".to_owned(),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16, latin]) {
        let found = sent_for("rows.csv", &bytes).await;
        assert_eq!(
            found.unwrap(),
            ["Café, S.A./30", "Globex/45"],
            "{}",
            String::from_utf8_lossy(&bytes)
        );
    }
    let lines = b"{\"vendor\":\"A\",\"days\":30}\r\n\r\n{\"Vendor\":\"B\",\"days\":45}\n";
    assert_eq!(sent_for("rows.jsonl", lines).await.unwrap(), ["A/30", "B/45"]);
}

#[tokio::test]
async fn an_ambiguous_data_file_is_refused_with_the_cause() {
    for (name, text, cause) in [
        ("a.csv", "vendor,days\nA,1\nB, Inc,2\n", "line 3 has 3 cells"),
        ("a.csv", "vendor,Vendor\nA,1\n", "two columns are named"),
        ("a.csv", "vendor,days\n\"A,1\nB,2\n", "never closed"),
        ("a.csv", "vendor,days\n", "it has no rows"),
        (
            "a.jsonl",
            "{\"vendor\":1,\"days\":1}\n{\"vendor\":1}\n",
            "row 2 has no usable column `days`",
        ),
        ("a.jsonl", "{\"vendor\":1}\n{oops\n", "line 2"),
    ] {
        let refused = sent_for(name, text.as_bytes()).await.unwrap_err();
        assert!(refused.contains(cause), "{refused}");
    }
}

#[tokio::test]
async fn what_is_filled_in_stays_data() {
    let (product, bridge) = (Product::new(), Bridge::in_memory());
    let hostile = ["{{row.v}}", "a.*(", "x' || @.t != '\""];
    let items: Value = hostile.iter().chain(&["other"]).map(|text| json!({ "t": text })).collect();
    product.set_result("list", ToolResult::ok(items));
    let asking = (job().data(rows(&hostile)))
        .agent(Script::new().say("{{row.v}} {{other}}").call("list", json!({})))
        .expect(any_reply().matches("{{row.v}} "))
        .expect(result("list").path("$[?@.t == '{{row.v}}']").count(1));
    let runs = run_batch(&bridge, Batch::new([product.project().define(asking).unwrap()])).await;
    assert!(runs.iter().all(|run| run.passed()), "{runs:#?}");
    assert_eq!(sent(&product), hostile.map(|text| format!("{text} {{{{other}}}}")));
}

#[tokio::test]
async fn a_sample_of_the_oracles_answer_follows_the_seed() {
    let sampled = async |seed, vendors: Value| {
        let product = Product::new();
        product.set_answer("vendors", vendors);
        let asking = saying("{{row.value}}").data(Data::oracle(oracle("vendors")).sample(5));
        let batch = Batch::new([product.project().define(asking).unwrap()]).seed(seed);
        (run_batch(&Bridge::in_memory(), batch).await, sent(&product))
    };
    let all = || (0..50).map(|n| format!("v{n}")).collect::<Value>();
    let first = sampled(1, all()).await.1;
    assert_eq!((first.len(), &first), (5, &sampled(1, all()).await.1));
    assert_ne!(first, sampled(2, all()).await.1);
    assert_eq!(sampled(1, json!([])).await.0[0].outcome, Some(Outcome::Unfair));
}

#[tokio::test]
async fn semicolons_in_sentences_and_a_total_among_the_rows_are_data() {
    let found = sent_for("a.csv", b"vendor,days\nTotal,1\nTotal,net 30\n").await;
    assert_eq!(found.unwrap(), ["Total/1", "Total/net 30"]);

    let (folder, product) = (tempfile::tempdir().unwrap(), Product::new());
    std::fs::write(folder.path().join("q.csv"), "q\nit broke; why\nit is late; why\n").unwrap();
    let job = "[jobs.j]\nactor = 'clerk'\nerrand = 'x'\ngrant = ['*']\ndata = 'q.csv'\n\
               script = [{ say = '{{row.q}}' }]";
    let plans = read(&product, folder.path(), job).unwrap().plans(["j"]).unwrap();
    run_batch(&Bridge::in_memory(), Batch::new(plans)).await;
    assert_eq!(sent(&product), ["it broke; why", "it is late; why"]);
}

#[cfg(feature = "workbook")]
#[tokio::test]
async fn a_workbook_gives_its_first_visible_sheet_with_numbers_and_dates_as_shown() {
    let workbook = include_bytes!("vendors.xlsx");
    let found = sent_for("rows.xlsx", workbook).await;
    assert_eq!(found.unwrap(), ["Café/30", "Globex/0.3", "Initech/2026-03-01"]);
    let cut = sent_for("rows.xlsx", &workbook[..200]).await;
    assert!(cut.unwrap_err().contains("cannot be read as a workbook"));
}

#[test]
fn a_large_file_is_read_for_its_own_job_only() {
    let (folder, product) = (tempfile::tempdir().unwrap(), Product::new());
    std::fs::write(folder.path().join("big.csv"), "a,A\n".repeat(300_000)).unwrap();
    let job = "actor = 'clerk'\nerrand = 'x'\ngrant = ['*']\nscript = [{ say = 'x' }]";
    let text = format!("[jobs.big]\ndata = 'big.csv'\n{job}\n[jobs.other]\n{job}");
    let project = read(&product, folder.path(), &text).unwrap();
    assert!(project.plan("other").is_ok());
    assert!(project.plan("big").unwrap_err().to_string().contains("two columns are named"));
}
