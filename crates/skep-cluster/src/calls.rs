//! The scheduler's gRPC methods beside Ballista's own. Each stays open for as long as what it asked for should last.

use std::future;
use std::marker::PhantomData;

use axum::Router;
use axum::routing::post;
use ballista_core::serde::protobuf::{ExecutorRegistration, KeyValuePair, PartitionLocation};
use futures::StreamExt;
use prost::Message;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::codegen::http::uri::PathAndQuery;
use tonic::transport::Channel;
use tonic::{Request, Response, Status, Streaming, client, server};
use tonic_prost::ProstCodec;

use crate::network::MESSAGE_BYTES;

pub(crate) const COUNT: Call<(), Census> = Call("/skep.Cluster/Count", PhantomData);
/// The executor is a member until either side hangs up.
pub(crate) const JOIN: Call<ExecutorRegistration, ()> = Call("/skep.Cluster/Join", PhantomData);
/// Hanging up cancels the job, and deletes its files.
pub(crate) const RUN: Call<Job, Outcome> = Call("/skep.Cluster/Run", PhantomData);

/// What a cluster has at present.
#[derive(Clone, Copy, PartialEq, Eq, Message)]
pub struct Census {
    #[prost(uint32, tag = 1)]
    pub executors: u32,
    #[prost(uint32, tag = 2)]
    pub slots: u32,
}

#[derive(Clone, Message)]
pub(crate) struct Job {
    #[prost(bytes, tag = 1)]
    pub(crate) plan: Vec<u8>,
    #[prost(message, repeated, tag = 2)]
    pub(crate) settings: Vec<KeyValuePair>,
}

#[derive(Message)]
pub(crate) struct Outcome {
    #[prost(message, repeated, tag = 1)]
    pub(crate) results: Vec<PartitionLocation>,
    /// As [`crate::failure::Failure::read`] takes it.
    #[prost(string, optional, tag = 2)]
    pub(crate) failure: Option<String>,
}

/// A method with one question and one answer.
pub(crate) struct Call<Question, Answer>(&'static str, PhantomData<fn(Question) -> Answer>);

/// Dropping it hangs up. A message from it, or an error, says that the other side has.
pub(crate) type Line<Answer> = Streaming<Answer>;

impl<Question: Message + Default + 'static, Answer: Message + Default + 'static> Call<Question, Answer> {
    pub(crate) async fn make(self, channel: &Channel, question: Question) -> Result<(Answer, Line<Answer>), Status> {
        let mut client = client::Grpc::new(channel.clone()).max_decoding_message_size(MESSAGE_BYTES);
        client.ready().await.map_err(|error| Status::from_error(error.into()))?;
        let path = PathAndQuery::from_static(self.0);
        let mut line = client.server_streaming(Request::new(question), path, ProstCodec::default()).await?.into_inner();
        Ok((line.message().await?.ok_or_else(|| Status::unavailable("it hung up"))?, line))
    }

    /// `attend` runs to its end even if the caller hangs up, so it can clear up.
    pub(crate) fn route<State: Clone + Send + Sync + 'static, Attending: Future<Output = ()> + Send + 'static>(
        self,
        state: &State,
        attend: fn(State, Question, Caller<Answer>) -> Attending,
    ) -> Router {
        let state = state.clone();
        let method = tower::service_fn(move |request: Request<Question>| {
            let (sender, receiver) = mpsc::channel(1);
            tokio::spawn(attend(state.clone(), request.into_inner(), Caller(sender)));
            future::ready(Ok::<_, Status>(Response::new(ReceiverStream::new(receiver).boxed())))
        });
        let handler = move |request: axum::extract::Request| async move {
            let codec = ProstCodec::<Answer, Question>::default();
            server::Grpc::new(codec).max_decoding_message_size(MESSAGE_BYTES).server_streaming(method, request).await
        };
        Router::new().route(self.0, post(handler))
    }
}

/// Dropping it hangs up.
pub(crate) struct Caller<Answer>(mpsc::Sender<Result<Answer, Status>>);

impl<Answer> Caller<Answer> {
    pub(crate) fn answer(&self, answer: Result<Answer, Status>) {
        // It fails only if the caller has gone.
        let _ = self.0.try_send(answer);
    }

    pub(crate) async fn gone(&self) {
        self.0.closed().await;
    }
}
