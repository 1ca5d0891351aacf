package console

import (
	"maps"
	"slices"
	"testing"

	"go.uber.org/zap"

	"highwater/test/promise"
)

func TestPromisedRoutes(t *testing.T) {
	routes := Routes{Profiles: true}.handlers(Access{}, zap.NewNop())
	delete(routes, "GET /page/") // Only the page itself may rely on what is below it.
	promise.Keep(t, "routes", slices.Collect(maps.Keys(routes)))
}
