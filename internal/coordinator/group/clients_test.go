package group

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/coordinator"
)

// consumer is a KIP-848 client.
type consumer struct {
	w        *world
	id       string
	instance *string
	topics   []string
	pattern  string
	epoch    int32
	owned    partitionSet
}

func (w *world) consumer(id string) *consumer {
	return &consumer{w: w, id: id, topics: []string{"t"}}
}

// request says everything about c.
func (c *consumer) request() *heartbeatRequest {
	req := &heartbeatRequest{
		Version: 1, Group: testGroup, MemberID: c.id, MemberEpoch: c.epoch, InstanceID: c.instance,
		RebalanceTimeoutMillis: int32(rebalanceTimeout.Milliseconds()),
		SubscribedTopicNames:   append([]string{}, c.topics...), SubscribedTopicRegex: new(c.pattern),
		Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
	}
	for _, t := range c.owned.byTopic() {
		req.Topics = append(req.Topics, kmsg.ConsumerGroupHeartbeatRequestTopic{TopicID: t.TopicID, Partitions: t.Partitions})
	}
	return req
}

// briefRequest says that nothing has changed.
func (c *consumer) briefRequest() *heartbeatRequest {
	return &heartbeatRequest{Version: 1, Group: testGroup, MemberID: c.id, MemberEpoch: c.epoch, RebalanceTimeoutMillis: -1}
}

func (c *consumer) send(req *heartbeatRequest) *heartbeatReply {
	return c.w.ConsumerGroupHeartbeat(ctx, caller, req)
}

func assignmentOf(reply *heartbeatReply) partitionSet {
	given := partitionSet{}
	for _, t := range reply.Assignment.Topics {
		given.add(t.TopicID, t.Partitions)
	}
	return given
}

// beat sends a heartbeat that must succeed, and obeys the reply at once.
func (c *consumer) beat() *consumer {
	c.w.t.Helper()
	reply := c.send(c.request())
	c.w.expect(reply.ErrorCode, nil)
	c.epoch, c.owned = reply.MemberEpoch, assignmentOf(reply)
	return c
}

func (c *consumer) leave(epoch int32) int16 {
	c.epoch, c.owned = epoch, nil
	return c.send(c.request()).ErrorCode
}

func settle(consumers ...*consumer) {
	for range 3 {
		for _, c := range consumers {
			c.beat()
		}
	}
}

// classic is a client of the classic protocol.
type classic struct {
	w            *world
	version      int16
	id           string
	instance     *string
	protocolType string
	protocols    []string
	topics       []string
	generation   int32
	owned        partitionSet

	joining waiter[kmsg.JoinGroupResponse]
	syncing waiter[kmsg.SyncGroupResponse]
}

func (w *world) classic() *classic {
	return &classic{w: w, version: 9, protocolType: consumerProtocol, protocols: []string{"range"}, topics: []string{"t"}}
}

func (w *world) static(instance string) *classic {
	c := w.classic()
	c.instance = &instance
	return c
}

func (c *classic) joinRequest() *kmsg.JoinGroupRequest {
	sub := kmsg.ConsumerMemberMetadata{Version: 1, Topics: c.topics}
	for _, t := range describeAssignment(c.owned, c.w.image).TopicPartitions {
		sub.OwnedPartitions = append(sub.OwnedPartitions, kmsg.ConsumerMemberMetadataOwnedPartition{Topic: t.Topic, Partitions: t.Partitions})
	}
	req := &kmsg.JoinGroupRequest{
		Version: c.version, Group: testGroup, MemberID: c.id, InstanceID: c.instance, ProtocolType: c.protocolType,
		SessionTimeoutMillis: int32(sessionTimeout.Milliseconds()), RebalanceTimeoutMillis: int32(rebalanceTimeout.Milliseconds()),
	}
	for _, name := range c.protocols {
		req.Protocols = append(req.Protocols, kmsg.JoinGroupRequestProtocol{Name: name, Metadata: sub.AppendTo(nil)})
	}
	return req
}

// sendJoin sends one JoinGroup, and does not wait for the reply.
func (c *classic) sendJoin() *classic {
	req := c.joinRequest()
	c.joining = make(waiter[kmsg.JoinGroupResponse], 1)
	err := c.w.rig.Do(func(s *coordinator.Step) error {
		return c.w.shard.join(s, joiner{req, caller, protocolsOf(req), c.joining})
	})
	if err != nil {
		c.joining <- joinFailure(c.id, err)
	}
	return c
}

// join is sendJoin, after fetching a member id if that is required.
func (c *classic) join() *classic {
	if c.id == "" && c.instance == nil && c.version >= 4 {
		c.id = c.sendJoin().joined(kerr.MemberIDRequired).MemberID
	}
	return c.sendJoin()
}

func arrived[T any](t failer, w waiter[T]) *T {
	t.Helper()
	if len(w) == 0 {
		t.Fatalf("the reply has not come")
	}
	return <-w
}

func (c *classic) joined(want error) *kmsg.JoinGroupResponse {
	c.w.t.Helper()
	reply := arrived(c.w.t, c.joining)
	c.w.expect(reply.ErrorCode, want)
	if want == nil {
		c.id, c.generation = reply.MemberID, reply.Generation
	}
	return reply
}

func (c *classic) sync(assignments ...kmsg.SyncGroupRequestGroupAssignment) *classic {
	req := &kmsg.SyncGroupRequest{Group: testGroup, MemberID: c.id, InstanceID: c.instance, Generation: c.generation, GroupAssignment: assignments}
	c.syncing = make(waiter[kmsg.SyncGroupResponse], 1)
	if err := c.w.rig.Do(func(s *coordinator.Step) error { return c.w.shard.sync(s, req, c.syncing) }); err != nil {
		c.syncing <- syncFailure(err)
	}
	return c
}

func (c *classic) synced(want error) []byte {
	c.w.t.Helper()
	reply := arrived(c.w.t, c.syncing)
	c.w.expect(reply.ErrorCode, want)
	if want == nil {
		c.take(reply.MemberAssignment)
	}
	return reply.MemberAssignment
}

func (c *classic) take(data []byte) {
	var assignment kmsg.ConsumerMemberAssignment
	c.owned = partitionSet{}
	if assignment.ReadFrom(data) == nil {
		for _, t := range assignment.Topics {
			c.owned.addNamed(c.w.image, t.Topic, t.Partitions)
		}
	}
}

func (c *classic) heartbeat() int16 {
	return c.w.Heartbeat(ctx, caller, &kmsg.HeartbeatRequest{Group: testGroup, MemberID: c.id, InstanceID: c.instance, Generation: c.generation}).ErrorCode
}

func (c *classic) leave() int16 {
	return c.w.LeaveGroup(ctx, caller, &kmsg.LeaveGroupRequest{Group: testGroup, MemberID: c.id}).ErrorCode
}

// form makes a stable classic group, whose first member leads and deals out "t".
func (w *world) form(members ...*classic) {
	w.t.Helper()
	members[0].join().joined(nil)
	if len(members) > 1 {
		for _, c := range members[1:] {
			c.join()
		}
		members[0].join()
		for _, c := range members {
			c.joined(nil)
		}
	}
	var assignments []kmsg.SyncGroupRequestGroupAssignment
	for i, c := range members {
		share := partitionSet{}
		for p := i; p < len(w.image.Topic("t").Partitions); p += len(members) {
			share.addNamed(w.image, "t", []int32{int32(p)})
		}
		assignments = append(assignments, kmsg.SyncGroupRequestGroupAssignment{MemberID: c.id, MemberAssignment: embedAssignment(share, nil, w.image)})
	}
	for _, c := range members {
		c.sync(assignments...).synced(nil)
	}
}
