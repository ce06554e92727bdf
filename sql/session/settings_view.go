package session

import (
	"slices"
	"strconv"

	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/settings"
	"github.com/freshetdb/freshet/sql/types"
)

const settingColumns = `name text, setting text, unit text, category text, short_desc text, extra_desc text,
	context text, vartype text, source text, min_val text, max_val text, enumvals _text, boot_val text, reset_val text,
	sourcefile text, sourceline int4, pending_restart bool`

// allSettings is pg_settings as a function.
func allSettings() run.Function {
	layout := plug.NewLayout(settingColumns)
	function := reading("pg_show_all_settings", types.Row, nil)
	function.Columns = layout.Columns
	function.RowsIn = run.OnRows(func(f *run.Frame, _ []types.Value) (rows [][]types.Value, _ error) {
		emit := layout.Emitter(func(row ...types.Value) { rows = append(rows, slices.Clone(row)) })
		for _, row := range settingRows(f) {
			emit(row)
		}
		return rows, nil
	})
	return function
}

func settingRows(f *run.Frame) []record {
	var rows []record
	for _, setting := range settings.All() {
		if !setting.Unlisted {
			rows = append(rows, settingRow(f, setting))
		}
	}
	return rows
}

func settingRow(f *run.Frame, setting *settings.Setting) record {
	inBaseUnit := func(value string) types.Value {
		if setting.Kind == settings.Integer {
			value = strconv.FormatInt(setting.Number(value), 10)
		}
		return types.Of(value)
	}
	row := record{
		"name": types.Of(setting.Name), "setting": inBaseUnit(f.Runner().Show(setting)),
		"short_desc": types.Of(setting.Description),
		"context":    types.Of(string(setting.Context)), "vartype": types.Of(string(setting.Kind)),
		"source":   types.Of("default"),
		"boot_val": inBaseUnit(setting.Default), "reset_val": inBaseUnit(f.Runner().Settings().ResetValue(setting)),
		"pending_restart": types.Of(false),
	}
	if value := f.Runner().Show(setting); value != f.Runner().Settings().ResetValue(setting) {
		row["source"] = types.Of("session")
	} else if value != setting.Default {
		row["source"] = types.Of("client")
	}
	if setting.Unit != "" {
		row["unit"] = types.Of(setting.Unit)
	}
	if setting.Min != setting.Max {
		row["min_val"] = types.Of(strconv.FormatInt(setting.Min, 10))
		row["max_val"] = types.Of(strconv.FormatInt(setting.Max, 10))
	}
	if setting.Kind == settings.Enum {
		row["enumvals"] = arrayOf(types.Text, setting.Choices, types.Of[string])
	}
	return row
}
