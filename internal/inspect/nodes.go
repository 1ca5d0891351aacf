package inspect

import (
	"fmt"
	"net"
	"slices"

	"highwater/internal/inspect/facts"
)

// nodes lists brokers and controllers, without their shares of the partitions.
func (s *survey) nodes() (all []Node, problems []Problem) {
	var ids []int32
	for _, b := range s.Brokers {
		ids = append(ids, b.ID)
	}
	for _, m := range s.Members {
		ids = append(ids, m.ID)
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		n := Node{ID: id, State: NodeUp, LastHeard: s.heard[id]}
		if i := slices.IndexFunc(s.Members, func(m facts.Member) bool { return m.ID == id }); i >= 0 {
			n.Controller, n.Address = true, s.Members[i].Address
		}
		var advice string
		if b := s.brokers[id]; b != nil {
			n.Broker, n.Rack, n.Address, n.Disks = true, b.Rack, b.Advertised, disksOf(b)
			n.State, n.Why, advice = s.brokerState(b)
		} else {
			n.State, n.Why, advice = s.controllerState(id)
		}
		if n.State != NodeUp && n.State != NodeUnknown {
			p := Problem{Severity: Warning, Subject: nodes(id), Text: sentences(nodes(id) + " " + n.Why), Advice: sentences(advice)}
			if n.Broker && !s.down(id) && s.brokers[id].failure != nil {
				p.Severity = Critical // Clients are sent to it, and nothing will take it out of service.
			}
			problems = append(problems, p)
		}
		all, problems = append(all, n), append(problems, diskProblems(n)...)
	}
	return all, problems
}

const checkProcess = "check whether its process is paused, hung or cut off, and resume or restart it"

// brokerState gives a why that completes "node N ...".
func (s *survey) brokerState(b *broker) (state NodeState, why, advice string) {
	address := fmt.Sprint("its address ", b.Address, " ", b.failure)
	if b.Address == "" {
		address = fmt.Sprint("it advertises no listener ", b.Listener)
	}
	switch {
	case b.own != nil && b.own.Starting:
		return NodeStarting, "is starting: " + awaitedBy(b.own), "wait; its log shows how far it has got"
	case b.Stopping && s.silent(b.ID) || b.Stopping && b.failure != nil:
		return NodeStopped, "was shut down " + s.ago(b.Since), "start it again; if it is gone for good, move its replicas with `broker drain`"
	case b.Stopping:
		return NodeStopping, "was told to stop " + s.ago(b.Since) + ", and is handing its partitions over", "wait until it has exited"
	case b.Fenced:
		why = "has registered, but has not begun to serve"
		if b.Cause != "" {
			why = fmt.Sprintf("was fenced %s because %s", s.ago(b.Since), b.Cause)
		}
		if b.failure == nil {
			return NodeFenced, why + "; it answers clients, so it is either coming back or cut off from the controller",
				"if this lasts, check its log, and that it and the controllers reach each other"
		}
		return NodeFenced, why + ", and " + address, checkProcess
	case b.failure != nil && s.silent(b.ID) && s.active == Unknown:
		return NodeUnreachable, "is silent: " + address, checkProcess
	case b.failure != nil && s.silent(b.ID):
		return NodeUnreachable, fmt.Sprintf("is silent: %s, and %s; it will be fenced when its session expires", address, s.lastHeard(b.ID)), checkProcess
	case b.failure != nil:
		return NodeUnreachable, "runs, but clients here cannot reach it: " + address, addressAdvice(b.Address)
	case s.heard != nil && !s.inTouch(b.ID):
		return NodeUnreachable, "answers clients, but " + s.lastHeard(b.ID), "if this lasts, check that it and the controllers reach each other"
	}
	return NodeUp, "", ""
}

func awaitedBy(starting *facts.Answer) string {
	if starting.Controller == Unknown {
		return "it waits for a quorum of controllers"
	}
	return "it recovers its logs, or waits for the controller to admit it"
}

func addressAdvice(address string) string {
	host, _, _ := net.SplitHostPort(address)
	if ip := net.ParseIP(host); host == "localhost" || ip.IsLoopback() || ip.IsUnspecified() {
		return fmt.Sprintf("to every client, %s means its own machine or container: set advertised.listeners to a name and port that reach the node from here", host)
	}
	return "set its advertised.listeners to a name and port that reach it from here, or open the way to that one"
}

func (s *survey) controllerState(id int32) (state NodeState, why, advice string) {
	switch {
	case s.inTouch(id) || id == s.seed.Node:
		return NodeUp, "", ""
	case s.heard == nil:
		return NodeUnknown, "has no client listener, and no active controller could be asked about it", ""
	}
	return NodeUnreachable, "is silent: " + s.lastHeard(id), checkProcess
}

func (s *survey) lastHeard(id int32) string {
	if at, ok := s.heard[id]; ok {
		return "the controller last heard from it " + s.ago(at)
	}
	return "the present controller has never heard from it"
}
