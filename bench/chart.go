package main

import (
	"cmp"
	"fmt"
	"html"
	"math"
	"os"
	"slices"
	"strings"
)

// The chart's geometry, in pixels.
const (
	chartWidth          = 860
	chartMargin         = 16
	labelsLeft          = 108
	plotLeft, plotRight = 420, 730
	plotTop             = 96
	barPitch, barHeight = 22, 14
)

// The chart brings its own background, since a page's theme need not be the system's.
const chartStyle = `svg{font:13px system-ui,sans-serif}
.paper{fill:#fff}text,.target{fill:#1f2328}.faint{fill:#59636e}.grid{stroke:#d1d9e0}.par{stroke:#59636e}
.met{fill:#4393e4}.short{fill:#e0a526}.loss{fill:#d1383d}
@media(prefers-color-scheme:dark){.paper{fill:#0d1117}text,.target{fill:#f0f6fc}.faint{fill:#9198a1}.grid{stroke:#30363d}.par{stroke:#9198a1}}`

// bar is a line that has a target beside Kafka. Its numbers say how many times
// better than Kafka we are, and should be.
type bar struct {
	row, label        string
	advantage, target float64
}

func (b bar) class() string {
	switch {
	case b.advantage >= b.target:
		return "met"
	case b.advantage >= 1:
		return "short"
	}
	return "loss"
}

func (r results) bars() (bars []bar, _ error) {
	for _, saved := range r.Rows {
		for _, l := range saved.Lines {
			if len(l.Highwater) == 0 || len(l.Kafka) == 0 || l.AtMost == 0 && l.AtLeast == 0 {
				continue
			}
			b := bar{saved.Name, cmp.Or(l.Label, l.Figure), median(l.Highwater) / median(l.Kafka), l.AtLeast}
			if l.AtMost != 0 {
				b.advantage, b.target = 1/b.advantage, 1/l.AtMost
			}
			if !(b.advantage > 0 && b.target > 0) || math.IsInf(b.advantage+b.target, 0) {
				return nil, fmt.Errorf("%s: %q has a figure that is not positive", saved.Name, l.Figure)
			}
			bars = append(bars, b)
		}
	}
	return bars, nil
}

// drawChart turns a file of results into one of SVG.
func drawChart(from, to string) error {
	r, err := readResults(from)
	if err != nil {
		return err
	}
	bars, err := r.bars()
	if err != nil {
		return fmt.Errorf("%s: %w", from, err)
	}
	if len(bars) == 0 {
		return fmt.Errorf("%s has no figure with a target beside Kafka", from)
	}
	return os.WriteFile(to, []byte(chart(bars)), 0o644)
}

// axis is logarithmic, so that a loss is as long as the same gain.
type axis struct{ least, most float64 }

func axisFor(bars []bar) axis {
	a := axis{0.5, 10}
	for _, b := range bars {
		a = axis{min(a.least, b.advantage, b.target), max(a.most, b.advantage, b.target)}
	}
	return a
}

func (a axis) x(times float64) float64 {
	return plotLeft + (plotRight-plotLeft)*math.Log(times/a.least)/math.Log(a.most/a.least)
}

func (a axis) ticks() (ticks []float64) {
	for power := math.Floor(math.Log10(a.least)); power <= math.Log10(a.most); power++ {
		ticks = append(ticks, math.Pow(10, power), 3*math.Pow(10, power))
	}
	return slices.DeleteFunc(ticks, func(t float64) bool { return t < a.least || t > a.most })
}

type canvas struct{ strings.Builder }

func (c *canvas) add(format string, args ...any) { fmt.Fprintf(&c.Builder, format+"\n", args...) }

func (c *canvas) text(x, y float64, attributes, text string) {
	c.add(`<text x="%.1f" y="%.1f" %s>%s</text>`, x, y, attributes, html.EscapeString(text))
}

func (c *canvas) box(class string, x, y, width, height float64) {
	c.add(`<rect class="%s" x="%.1f" y="%.1f" width="%.1f" height="%.1f"/>`, class, x, y, width, height)
}

func chart(bars []bar) string {
	const title = "How many times better than Apache Kafka"
	var c canvas
	a, bottom := axisFor(bars), plotTop+barPitch*len(bars)
	c.add(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img">`, chartWidth, bottom+chartMargin)
	c.add("<title>%s</title>\n<style>%s</style>", title, chartStyle)
	c.add(`<rect class="paper" width="100%%" height="100%%" rx="6"/>`)
	c.text(chartMargin, 30, `font-size="17" font-weight="600"`, title)
	c.legend(54)
	for _, tick := range a.ticks() {
		class := "grid"
		if tick == 1 {
			class = "par"
		}
		c.add(`<path class="%s" d="M%.1f %dV%d"/>`, class, a.x(tick), plotTop-4, bottom)
		c.text(a.x(tick), plotTop-10, `class="faint" text-anchor="middle"`, number(tick)+"×")
	}
	c.text(plotRight+60, plotTop-10, `class="faint" text-anchor="end"`, "Ours")
	c.text(chartWidth-chartMargin, plotTop-10, `class="faint" text-anchor="end"`, "Target")
	for i, b := range bars {
		top := float64(plotTop + barPitch*i)
		baseline := top + 16
		if i == 0 || bars[i-1].row != b.row {
			c.text(chartMargin, baseline, `font-weight="600"`, b.row)
		}
		c.text(labelsLeft, baseline, `text-anchor="start"`, b.label)
		par, end := a.x(1), a.x(b.advantage)
		c.box(b.class(), min(par, end), top+(barPitch-barHeight)/2, max(1, math.Abs(end-par)), barHeight)
		c.box("target", a.x(b.target)-1, top+2, 2, barPitch-4)
		c.text(plotRight+60, baseline, `font-weight="600" text-anchor="end"`, number(b.advantage)+"×")
		c.text(chartWidth-chartMargin, baseline, `class="faint" text-anchor="end"`, number(b.target)+"×")
	}
	c.add("</svg>")
	return c.String()
}

func (c *canvas) legend(baseline float64) {
	for _, key := range []struct {
		class, text string
		x, width    float64
	}{{"met", "meets its target", chartMargin, 12}, {"short", "ahead, but short of it", 160, 12}, {"loss", "behind Kafka", 340, 12}, {"target", "target", 470, 2}} {
		c.box(key.class, key.x, baseline-11, key.width, 12)
		c.text(key.x+key.width+6, baseline, `class="faint"`, key.text)
	}
	c.text(chartWidth-chartMargin, baseline, `class="faint" text-anchor="end"`, "Ratios of medians, on a log scale")
}
