package page

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"highwater/internal/inspect"
)

type topicView struct {
	Topic      topicRow                  `json:"topic"`
	Partitions list[inspect.Explanation] `json:"partitions"` // the worst first
}

type groupView struct {
	Group     *group         `json:"group"`
	Positions list[position] `json:"positions"`
}

func (p *Page) topic(r *http.Request, s *snapshot) (any, error) {
	t, err := s.findTopic(r.FormValue("topic"))
	if err != nil {
		return nil, err
	}
	indexes, err := filtered(r, "partitions", worstFirst(t), func(index int32) string { return strconv.Itoa(int(index)) })
	if err != nil {
		return nil, err
	}
	explanations, err := p.explain(r.Context(), t.Name, indexes.Rows...)
	return topicView{s.summarize(t), convert(indexes, func(index int32) inspect.Explanation {
		e := explanations[index]
		e.History = nil
		return e
	})}, err
}

func (p *Page) partition(r *http.Request, s *snapshot) (any, error) {
	t, err := s.findTopic(r.FormValue("topic"))
	if err != nil {
		return nil, err
	}
	index, err := strconv.ParseInt(r.FormValue("partition"), 10, 32)
	if err != nil || index < 0 || int(index) >= t.Partitions {
		return nil, refusal{http.StatusNotFound, fmt.Sprintf("%s has partitions 0 to %d, and no %q", t.Name, t.Partitions-1, r.FormValue("partition"))}
	}
	explanations, err := p.explain(r.Context(), t.Name, int32(index))
	return explanations[int32(index)], err
}

func (p *Page) group(r *http.Request, s *snapshot) (any, error) {
	name := r.FormValue("group")
	i := slices.IndexFunc(s.groups.all, func(g *group) bool { return g.Name == name })
	switch {
	case i < 0 && len(s.groups.silent) > 0:
		return nil, fmt.Errorf("the brokers that answer have no group %q; it may be on one of %v, which do not", name, s.groups.silent)
	case i < 0:
		return nil, refusal{http.StatusNotFound, fmt.Sprintf("there is no group %q", name)}
	}
	g := s.groups.all[i]
	positions, err := filtered(r, "positions", g.positions, func(at position) string { return fmt.Sprint(at.Topic, "-", at.Partition) })
	return groupView{g, positions}, err
}

func (s *snapshot) findTopic(name string) (inspect.Topic, error) {
	i := slices.IndexFunc(s.Topics, func(t inspect.Topic) bool { return t.Name == name })
	if i < 0 {
		return inspect.Topic{}, refusal{http.StatusNotFound, fmt.Sprintf("there is no topic %q", name)}
	}
	return s.Topics[i], nil
}

func worstFirst(t inspect.Topic) (indexes []int32) {
	unhealthy := map[int32]bool{}
	for _, condition := range inspect.Conditions {
		for _, index := range t.Unhealthy[condition] {
			indexes, unhealthy[index] = append(indexes, index), true
		}
	}
	for index := range int32(t.Partitions) {
		if !unhealthy[index] {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

// explained is the outcome of one Explain.
type explained struct {
	byIndex map[int32]inspect.Explanation
	err     error
}

func (p *Page) explain(ctx context.Context, topic string, indexes ...int32) (map[int32]inspect.Explanation, error) {
	if len(indexes) == 0 {
		return nil, nil // Explain would take that for all.
	}
	indexes = slices.Sorted(slices.Values(indexes))
	result, _, err := p.partitions.get(ctx, fmt.Sprint(topic, indexes), func(ctx context.Context) explained {
		explanations, err := p.inspector(p.node.Image()).Explain(ctx, topic, indexes...)
		if errors.Is(err, inspect.ErrUnknown) {
			err = refusal{http.StatusNotFound, err.Error()}
		}
		byIndex := map[int32]inspect.Explanation{}
		for _, e := range explanations {
			byIndex[e.Partition] = e
		}
		return explained{byIndex, err}
	})
	return result.byIndex, errors.Join(err, result.err)
}
