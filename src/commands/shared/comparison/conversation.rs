//! Carries out a plan in one era, and keeps the traffic.

use anyhow::Result;
use serde_json::{Value, value::to_raw_value};

use super::{
    Attempt, BothEras, Comparison, EraConversation, Plan, PlannedRequest, Subject, is_list,
};
use crate::{
    check::{contains_text, matches, view},
    client::{Client, Cluster, Pages, Target, Timeouts, opening::agreed_version},
    course::template::Values,
    protocol::{
        Era, Exchange, Fault, items, param_headers,
        size::{MB, Room},
    },
    wire::{Endpoint, Ticket},
};

/// Enough of a reply to find a handle in.
const READ_WEIGHT: usize = 2 * MB;

/// A server, and what to do with it.
pub struct Converser<'a> {
    endpoint: Endpoint,
    plan: &'a Plan,
    timeouts: Timeouts,
    /// The field in which a tool gives out a handle.
    pub(super) handle: Option<&'a str>,
    /// The replicas behind the endpoint. A server at a URL has none.
    cluster: &'a mut Cluster,
    /// Whether to kill the replica in use before the last request.
    pub(super) kills: bool,
    /// The weight of the results that earlier conversations hold.
    held: usize,
}

/// A conversation that is under way. It may pass from one client to another.
struct Talk {
    done: EraConversation,
    client: Client,
    captured: Values,
    /// The listed tools that the plan calls.
    tools: Vec<Value>,
    /// A legacy client's GET.
    stream: Option<Ticket>,
    /// The present client's latest request of the plan.
    job: Option<Ticket>,
}

impl<'a> Converser<'a> {
    pub fn new(
        endpoint: Endpoint,
        plan: &'a Plan,
        timeouts: Timeouts,
        cluster: &'a mut Cluster,
    ) -> Self {
        Self {
            endpoint,
            plan,
            timeouts,
            handle: None,
            cluster,
            kills: false,
            held: 0,
        }
    }

    /// Both eras, and the bare POST. A call is not sent again for that, since it may do something.
    pub async fn compare(&mut self, subject: Subject, replicas: usize) -> Result<Comparison> {
        let modern = self.converse(Era::Modern).await?;
        let legacy = self.converse(Era::Legacy).await?;
        let bare = match modern.attempts.first() {
            _ if !modern.supported || modern.fault.is_some() => None,
            Some(first) => Some(modern.only(first)),
            None => Some(self.bare_list().await?),
        };
        Ok(Comparison {
            subject,
            replicas,
            eras: BothEras { modern, legacy },
            bare,
            lost_state: false,
            remedies: None,
        })
    }

    pub async fn converse(&mut self, era: Era) -> Result<EraConversation> {
        let earlier = self.cluster.replicas_used().len();
        let mut talk = self.start(era)?;
        let played = self.play(&mut talk).await;
        // After a fault too: a session that is left open costs the server memory.
        let ended = talk.client.end_session().await;
        self.finish(talk, earlier, played.and(ended.map_err(Into::into)))
    }

    async fn bare_list(&mut self) -> Result<EraConversation> {
        let earlier = self.cluster.replicas_used().len();
        let mut talk = self.start(Era::Modern)?;
        talk.done.supported = true;
        let sent = self.attempt(&mut talk, &PlannedRequest::list()).await;
        self.finish(talk, earlier, sent.map(drop))
    }

    fn start(&self, era: Era) -> Result<Talk> {
        Ok(Talk {
            done: EraConversation {
                era,
                ..EraConversation::default()
            },
            client: self.connect(era)?,
            captured: Values::default(),
            tools: Vec::new(),
            stream: None,
            job: None,
        })
    }

    fn connect(&self, era: Era) -> Result<Client> {
        let mut client = Client::new(&Target::Http(self.endpoint.clone()), era, self.timeouts)?;
        client.renew_room(self.held);
        Ok(client)
    }

    fn finish(
        &mut self,
        mut talk: Talk,
        earlier: usize,
        played: Result<()>,
    ) -> Result<EraConversation> {
        talk.keep_result();
        let mut done = talk.done;
        done.exchanges.extend(talk.client.records(0));
        done.fault = played
            .err()
            .map(|error| error.downcast::<Fault>())
            .transpose()?;
        // Requests went one at a time, so the proxy saw them in the same order.
        let used = self.cluster.replicas_used().into_iter().skip(earlier);
        done.replicas = used.map(|backend| backend + 1).collect();
        // A result is held as text, and once more when it is printed.
        self.held += done
            .result
            .as_ref()
            .map_or(0, |result| 2 * result.get().len());
        Ok(done)
    }

    /// It goes on after a 404, where a real client would start again, to show who else refuses.
    async fn play(&mut self, talk: &mut Talk) -> Result<()> {
        let era = talk.done.era;
        talk.done.supported = agreed_version(talk.client.open(&[]).await?).is_some();
        if !talk.done.supported {
            return Ok(());
        }
        if era == Era::Legacy {
            talk.open_stream().await?;
        }
        let list = [PlannedRequest::list()];
        let requests = match talk.choose(self.plan).await? {
            [] if self.kills => &list,
            requests => requests,
        };
        for (place, request) in requests.iter().enumerate() {
            if era == Era::Modern && place == 0 {
                // This makes it the bare POST as well.
                talk.pass_to(self.connect(era)?);
            }
            let kills_now = self.kills && place + 1 == requests.len();
            if kills_now {
                self.kill(talk).await;
            }
            let can_go_on = self.attempt(talk, request).await?;
            let status = talk.job.and_then(|job| talk.client[job].status());
            if kills_now && era == Era::Legacy && status == Some(404) {
                talk.done.attempts.pop();
                talk.pass_to(self.connect(era)?);
                talk.client.open(&[]).await?;
                self.attempt(talk, request).await?;
            }
            if !can_go_on {
                break;
            }
        }
        Ok(())
    }

    async fn kill(&mut self, talk: &mut Talk) {
        if let Some(stream) = talk.stream.take() {
            talk.client.cancel(stream);
        }
        if let Some(&replica) = self.cluster.replicas_used().last() {
            self.cluster.kill(replica).await;
            talk.done.killed_after = talk.sent().checked_sub(1);
        }
    }

    /// Says whether the reply has what later requests need.
    async fn attempt(&self, talk: &mut Talk, request: &PlannedRequest) -> Result<bool> {
        let mut message = request.message(&talk.captured);
        let tool = talk
            .tools
            .iter()
            .find(|tool| tool["name"] == request.name());
        if let Some(tool) = tool.filter(|_| talk.done.era == Era::Modern) {
            let arguments = message.params.get("arguments").unwrap_or(&Value::Null);
            message.headers = param_headers::for_call(tool, arguments);
        }
        let mut attempt = Attempt {
            name: request.name().to_owned(),
            exchange: talk.sent(),
            worked: false,
        };
        let ticket = talk.client.send(&message);
        talk.job = Some(ticket);
        let read = match talk.client.finish(ticket).await {
            Ok(exchange) => self.read(exchange),
            Err(fault) => Err(fault),
        };
        if let Ok(reply) = &read {
            let text = reply["text"].as_str().unwrap_or_default();
            let has_all = request.mentions.iter().all(|one| contains_text(text, one));
            attempt.worked = reply["refused"] == false && reply.get("result").is_some() && has_all;
        }
        talk.done.attempts.push(attempt);
        let reply = read?;
        for (name, path) in &request.capture {
            match matches(path, &reply, &talk.captured)?.first() {
                None | Some(Value::Null) => return Ok(false),
                Some(&value) => talk.captured.set(name.clone(), value.clone()),
            }
        }
        Ok(true)
    }

    /// The reply as a lesson's paths see it.
    fn read(&self, exchange: &Exchange) -> Result<Value, Fault> {
        let mut reply = view::reply(exchange.cut_to(READ_WEIGHT), &mut Room(16 * READ_WEIGHT))?;
        if let Some(field) = self.handle {
            view::add_handles(&mut reply, field);
        }
        Ok(reply)
    }
}

impl Talk {
    fn sent(&self) -> usize {
        self.done.exchanges.len() + self.client.next_ticket()
    }

    fn pass_to(&mut self, next: Client) {
        self.done.exchanges.extend(self.client.records(0));
        (self.client, self.job) = (next, None);
    }

    async fn open_stream(&mut self) -> Result<(), Fault> {
        let client = &mut self.client;
        let mut headers = client.session_headers();
        headers.insert("accept".into(), "text/event-stream".into());
        let stream = client.send_http("GET", None, headers, String::new());
        self.stream = Some(stream);
        match client.finish(stream).await {
            // Some servers hold the response's head back until they have an event to send.
            Err(Fault::Silence { .. }) => client.cancel(stream),
            other => drop(other?),
        }
        Ok(())
    }

    /// Lists the tools. Later pages are read only in search of one that the plan calls.
    async fn choose<'p>(&mut self, plan: &'p Plan) -> Result<&'p [PlannedRequest], Fault> {
        let mut list = PlannedRequest::list().message(&self.captured);
        let mut pages = Pages::default();
        loop {
            let page = self.client.request(&list).await?;
            let tools = page.result().map(|result| &result["tools"]);
            if let Some((tools, requests)) = tools.and_then(|all| Some((all, plan.given(all)?))) {
                let is_called =
                    |tool: &&Value| requests.iter().any(|one| tool["name"] == one.name());
                self.tools = items(tools).filter(is_called).cloned().collect();
                return Ok(requests);
            }
            if plan.has_calls()
                && let Some(next) = pages.after(list, page)?
            {
                list = next;
                continue;
            }
            return Ok(plan.unlisted(tools.is_none()));
        }
    }

    fn keep_result(&mut self) {
        let client = &mut self.client;
        let list = || (0..client.next_ticket()).rfind(|ticket| is_list(&client[*ticket]));
        let job = self.job.or_else(list);
        let mut reply = job.and_then(|ticket| client.take_whole(ticket).reply);
        if let Some(result) = reply.as_mut().and_then(|reply| reply.get_mut("result")) {
            client.secrets.hide_in_json(result);
            self.done.tools = result["tools"].as_array().map(Vec::len);
            self.done.result = to_raw_value(result).ok();
        }
    }
}

impl EraConversation {
    fn only(&self, attempt: &Attempt) -> Self {
        let exchange = &self.exchanges[attempt.exchange];
        // Only the last request's result is kept whole.
        let result = match self.attempts.len() {
            1 => self.result.clone(),
            _ => exchange
                .result()
                .and_then(|result| to_raw_value(result).ok()),
        };
        Self {
            era: self.era,
            supported: true,
            exchanges: vec![exchange.clone()],
            replicas: Vec::from_iter(self.replicas.get(attempt.exchange).copied()),
            attempts: vec![Attempt {
                name: attempt.name.clone(),
                exchange: 0,
                ..*attempt
            }],
            result,
            ..Self::default()
        }
    }
}
