package wire

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	allGroupOperations = 1<<kmsg.ACLOperationRead | 1<<kmsg.ACLOperationDelete | 1<<kmsg.ACLOperationDescribe |
		1<<kmsg.ACLOperationDescribeConfigs | 1<<kmsg.ACLOperationAlterConfigs
	operationsNotAsked = -1 << 31
)

func (c *client) describeGroup(version int16, group string) kmsg.DescribeGroupsResponseGroup {
	c.t.Helper()
	request := &kmsg.DescribeGroupsRequest{Version: version, Groups: []string{group}, IncludeAuthorizedOperations: true}
	return ask[*kmsg.DescribeGroupsResponse](c, request).Groups[0]
}

func TestDescribeGroupsShowsAClassicGroupInEveryVersion(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		m := c.stableMember("described", "t")
		for _, v := range c.versions(kmsg.DescribeGroups, 0) {
			got := c.describeGroup(v, m.group)
			host := got.Members[0].ClientHost
			want(t, len(host) > 1 && host[0] == '/' && !strings.Contains(host, ":"), true, v, host)
			want(t, got, kmsg.DescribeGroupsResponseGroup{
				Group: m.group, State: "Stable", ProtocolType: "consumer", Protocol: "range",
				AuthorizedOperations: since[int32](v, 3, allGroupOperations, operationsNotAsked),
				Members: []kmsg.DescribeGroupsResponseGroupMember{
					{MemberID: m.id, ClientID: "wire", ClientHost: host, ProtocolMetadata: subscription("t"), MemberAssignment: m.share()},
				},
			}, v)

			missing := c.describeGroup(v, "undescribed")
			wantCode(t, missing.ErrorCode, since(v, 6, kerr.GroupIDNotFound, nil), v)
			want(t, missing.State, "Dead", v)
			want(t, missing.ErrorMessage != nil, v >= 6, v, "a message")
		}
	})
}

func TestListGroupsFiltersByStateAndType(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		source := c.create("listed", 1)
		c.stableMember("listed-classic")
		c.newMember("listed-offsets").commit(9, source, 1)
		c.newConsumer("listed-consumer", "m", source).awaitOwning(1)
		list := func(version int16, states, types []string) (lines []string) {
			for _, g := range ask[*kmsg.ListGroupsResponse](c, &kmsg.ListGroupsRequest{Version: version, StatesFilter: states, TypesFilter: types}).Groups {
				if name, ours := strings.CutPrefix(g.Group, "listed-"); ours {
					lines = append(lines, strings.Join([]string{name, g.ProtocolType, g.GroupState, g.GroupType}, "/"))
				}
			}
			return slices.Sorted(slices.Values(lines))
		}
		all := []string{"classic/consumer/Stable/classic", "consumer/consumer/Stable/consumer", "offsets//Empty/classic"}
		for _, v := range c.versions(kmsg.ListGroups, 0) {
			want(t, list(v, nil, nil), since(v, 5, all, since(v, 4,
				[]string{"classic/consumer/Stable/", "consumer/consumer/Stable/", "offsets//Empty/"},
				[]string{"classic/consumer//", "consumer/consumer//", "offsets///"})), v)
		}
		want(t, list(5, []string{"STABLE"}, nil), all[:2])
		want(t, list(5, nil, []string{"Consumer"}), all[1:2])
		want(t, list(5, []string{"empty", "nonsense"}, []string{"classic"}), all[2:])
	})
}

func TestDeleteGroupsRemovesOnlyEmptyGroupsWithTheirOffsets(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		source := c.create("deleted-with", 1)
		classic, consumer := c.stableMember("busy-classic"), c.newConsumer("busy-consumer", "m", source)
		for _, v := range c.versions(kmsg.DeleteGroups, 0) {
			idle := c.newMember(fmt.Sprint("idle-", v))
			wantCode(t, idle.commit(9, source, 5), nil, v)
			codes := map[string]int16{}
			request := &kmsg.DeleteGroupsRequest{Version: v, Groups: []string{classic.group, "missing", idle.group, consumer.group}}
			for _, g := range ask[*kmsg.DeleteGroupsResponse](c, request).Groups {
				codes[g.Group] = g.ErrorCode
			}
			want(t, codes, map[string]int16{
				classic.group: kerr.NonEmptyGroup.Code, consumer.group: kerr.NonEmptyGroup.Code, "missing": kerr.GroupIDNotFound.Code, idle.group: 0,
			}, v)
			want(t, c.committed(idle.group, source, 0), -1, v)
			want(t, c.describeGroup(5, idle.group).State, "Dead", v)
		}
	})
}
