package page

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

const pageSize = 20

// list is one page of rows.
type list[T any] struct {
	Rows  []T `json:"rows"`
	Total int `json:"total"` // on all pages
	Page  int `json:"page"`  // from 1
	Pages int `json:"pages"`
}

// pageOf returns the page that the parameter NAME_page asks for. Lists shrink
// under shared links, so one beyond the end is the last.
func pageOf[T any](r *http.Request, name string, rows []T) (list[T], error) {
	l := list[T]{Total: len(rows), Page: 1, Pages: max(1, (len(rows)+pageSize-1)/pageSize)}
	if text := r.FormValue(name + "_page"); text != "" {
		page, err := strconv.Atoi(text)
		if err != nil || page < 1 {
			return l, refusal{http.StatusBadRequest, fmt.Sprintf("%s_page must be a number from 1, not %q", name, text)}
		}
		l.Page = min(page, l.Pages)
	}
	l.Rows = append([]T{}, rows[(l.Page-1)*pageSize:min(l.Page*pageSize, len(rows))]...)
	return l, nil
}

// filtered is pageOf for the rows whose text contains the parameter NAME, in any case.
func filtered[T any](r *http.Request, name string, rows []T, text func(T) string) (list[T], error) {
	wanted := strings.ToLower(r.FormValue(name))
	var kept []T
	for _, row := range rows {
		if strings.Contains(strings.ToLower(text(row)), wanted) {
			kept = append(kept, row)
		}
	}
	return pageOf(r, name, kept)
}

func convert[T, U any](l list[T], to func(T) U) list[U] {
	rows := make([]U, len(l.Rows))
	for i, row := range l.Rows {
		rows[i] = to(row)
	}
	return list[U]{rows, l.Total, l.Page, l.Pages}
}
