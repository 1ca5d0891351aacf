package cli

import (
	"slices"
	"strings"

	"go.uber.org/zap"

	"highwater/config"
	"highwater/internal/logging"
)

// newLogger returns a node's root logger, which writes to standard error.
func newLogger(cfg *config.Config, p Process) (root *zap.Logger, levels *logging.Levels, flush func()) {
	logger, flush := logging.New(p.Stderr, logging.Options{
		JSON:   strings.EqualFold(cfg.String("highwater.logging.format"), "json"),
		Colour: isTerminal(p.Stderr) && allowsColour(p.Environ),
	})
	levels = logging.NewLevels(cfg.String("highwater.logging.level"))
	return levels.Logger(logger, logging.Root), levels, flush
}

// allowsColour follows the convention that an empty NO_COLOR counts as unset.
func allowsColour(environ []string) bool {
	return !slices.ContainsFunc(environ, func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		return name == "NO_COLOR" && value != "" || variable == "TERM=dumb"
	})
}
