package group

import (
	"context"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/coordinator"
	"highwater/internal/kafka"
)

func groupNotFound(id string) error {
	return kafka.Errorf(kerr.GroupIDNotFound, "Group %s not found.", id)
}

func notConsumerGroup(id string) error {
	return kafka.Errorf(kerr.GroupIDNotFound, "Group %s is not a consumer group.", id)
}

// ListGroups returns the groups that this broker coordinates, by name.
func (c *Coordinator) ListGroups(ctx context.Context, _ Caller, req *kmsg.ListGroupsRequest) *kmsg.ListGroupsResponse {
	var groups []kmsg.ListGroupsResponseGroup
	for i, state := range req.StatesFilter {
		req.StatesFilter[i] = strings.TrimSpace(state)
	}
	states, types := filter(req.StatesFilter), filter(req.TypesFilter)
	list := func(id, protocolType string, state groupState, groupType string) {
		if states(string(state)) && types(groupType) {
			groups = append(groups, kmsg.ListGroupsResponseGroup{Group: id, ProtocolType: protocolType, GroupState: string(state), GroupType: groupType})
		}
	}
	err := c.shards.Each(ctx, func(sh *shard, _ *coordinator.Step) error {
		for id, g := range sh.classic {
			list(id, g.protocolType, g.state, "classic")
		}
		for id, g := range sh.consumer {
			list(id, consumerProtocol, g.state(), "consumer")
		}
		return nil
	})
	if err != nil {
		groups = nil
	}
	slices.SortFunc(groups, func(a, b kmsg.ListGroupsResponseGroup) int { return strings.Compare(a.Group, b.Group) })
	return &kmsg.ListGroupsResponse{Version: req.Version, ErrorCode: errorCode(err), Groups: groups}
}

// filter returns a test for those names, in any case. With none, all pass.
func filter(names []string) func(string) bool {
	wanted := map[string]bool{}
	for _, name := range names {
		wanted[strings.ToLower(name)] = true
	}
	return func(name string) bool { return len(wanted) == 0 || wanted[strings.ToLower(name)] }
}

// DeleteGroups deletes empty groups, with their offsets.
func (c *Coordinator) DeleteGroups(ctx context.Context, _ Caller, req *kmsg.DeleteGroupsRequest) *kmsg.DeleteGroupsResponse {
	reply := &kmsg.DeleteGroupsResponse{Version: req.Version}
	seen := map[string]bool{}
	for _, id := range req.Groups {
		if seen[id] {
			continue
		}
		seen[id] = true
		err := c.do(ctx, id, func(sh *shard, s *coordinator.Step) error { return sh.deleteGroup(s, id) })
		reply.Groups = append(reply.Groups, kmsg.DeleteGroupsResponseGroup{Group: id, ErrorCode: errorCode(err), ErrorMessage: kafka.ErrorMessage(err)})
	}
	return reply
}

func (sh *shard) deleteGroup(s *coordinator.Step, id string) error {
	g := sh.group(id)
	if g == nil {
		return groupNotFound(id)
	}
	if !g.empty() {
		return kerr.NonEmptyGroup
	}
	if err := sh.deleteOffsets(s, id, func(string, int32, committed) bool { return true }); err != nil {
		return err
	}
	if err := s.Write(g.tombstones()...); err != nil {
		return err
	}
	if classic, ok := g.(*classicGroup); ok {
		classic.retire(s)
	}
	sh.reweigh(s, id)
	return nil
}
