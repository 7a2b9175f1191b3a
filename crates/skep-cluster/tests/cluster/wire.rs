//! What is sent to a scheduler.

use std::fs;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::config::ConfigOptions;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::{EmptyRecordBatchStream, ExecutionPlan};
use datafusion_proto::bytes::physical_plan_to_bytes_with_extension_codec;
use parking_lot::Mutex;
use skep_engine::Session;
use skep_engine::remote::Cluster;
use skep_engine::remote::codec::Codec;
use skep_error::Result;

use crate::support::Engine;

#[derive(Default)]
struct Recorder(Mutex<Vec<u8>>);

#[async_trait]
impl Cluster for Recorder {
    async fn slots(&self) -> Result<usize> {
        Ok(8)
    }

    async fn run(&self, plan: Arc<dyn ExecutionPlan>, _: &ConfigOptions) -> Result<SendableRecordBatchStream> {
        *self.0.lock() = physical_plan_to_bytes_with_extension_codec(Arc::clone(&plan), &Codec).unwrap().into();
        Ok(Box::pin(EmptyRecordBatchStream::new(plan.schema())))
    }
}

#[test]
fn a_scan_of_many_files_is_small_and_holds_no_properties() {
    let mut engine = Engine::new();
    let properties =
        "WITH SERDEPROPERTIES ('token' = 'hunter2') LOCATION '/logs' TBLPROPERTIES ('password' = 'hunter2')";
    let serde = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'";
    engine.run(&format!("CREATE EXTERNAL TABLE logs (line string) {serde} {properties}")).unwrap();
    let (config, recorder) = (engine.warehouse().config(), Arc::new(Recorder::default()));
    let folder = config.home.join("fs/logs");
    fs::create_dir_all(&folder).unwrap();
    (0..10_000).for_each(|file| fs::write(folder.join(format!("part-{file:05}")), "a\n").unwrap());

    let remote = skep_engine::Engine::on(config, Some(Arc::clone(&recorder) as _)).unwrap();
    Session::new(Arc::clone(engine.warehouse())).with_engine(remote).query("SELECT line FROM logs", None).unwrap();
    let sent = recorder.0.lock();
    let text = String::from_utf8_lossy(&sent);
    assert!(text.contains("part-09999") && !text.contains("hunter2"));
    assert!(sent.len() < 400_000, "{}", sent.len());
}
