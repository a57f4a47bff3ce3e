"""The workbook's repair quantities, as formulas that follow the bands, the margin and the rates that a user types.

Each formula also carries its value, for the programs that show a workbook without calculating it.
"""

from xlsxwriter.utility import xl_col_to_name
from xlsxwriter.worksheet import Worksheet

from bridgeseg.report import xlsx_register
from bridgeseg.report.repair_table import Item, items_of, repair_note
from bridgeseg.report.xlsx_book import Book, plain

NAME, PATCHES = "Repairs", "Patches"
_MARGIN_ROW, _HEAD_ROW = 4, 6  # From 1, as formulas count.
_WORK, _FROM, _TO, _NUMBER, _QUANTITY, _UNIT, _RATE, _COST = "ABCDEFGH"


def repairs(book: Book) -> None:
    """Add the bill, and the sheet of patches behind it."""
    takeoff, units = book.summary.takeoff, book.report.units
    items, bands = items_of(takeoff, units), takeoff.repairs.bands
    sheet = _sheet(book)
    for place, item in enumerate(items):
        row = _HEAD_ROW + 1 + place
        sheet.write_string(
            f"{_WORK}{row}", plain(f"{bands[place].work} cracks" if place < len(bands) else item.work), book.text
        )
        if place < len(bands):
            _band(book, sheet, row, place, item)
        else:
            sheet.write_row(f"{_FROM}{row}", ["", ""], book.text)
            sheet.write_number(f"{_NUMBER}{row}", item.number, book.numbers["count"])
            patches = f"=SUM({PATCHES}!E2:E{len(takeoff.patches) + 1})" if takeoff.patches else None
            if place == len(bands) and patches:
                sheet.write_formula(f"{_QUANTITY}{row}", patches, book.numbers["quantity"], item.quantity)
            else:
                sheet.write_number(f"{_QUANTITY}{row}", item.quantity, book.numbers["quantity"])
        sheet.write_string(f"{_UNIT}{row}", item.unit.symbol, book.text)
        sheet.write(f"{_RATE}{row}", item.rate and round(item.rate, 6), book.editable)
        cost = item.quantity * (item.rate or 0)
        sheet.write_formula(f"{_COST}{row}", f"={_QUANTITY}{row}*{_RATE}{row}", book.numbers["money"], cost)
    first, last = _HEAD_ROW + 1, _HEAD_ROW + len(items)
    total = sum(item.quantity * (item.rate or 0) for item in items)
    sheet.write_string(f"{_WORK}{last + 1}", "Total of the priced work", book.bold)
    sheet.write_formula(f"{_COST}{last + 1}", f"=SUM({_COST}{first}:{_COST}{last})", book.numbers["money"], total)
    book.facts(sheet, [("Method", repair_note(takeoff, units))])
    _patches(book)


def _sheet(book: Book) -> Worksheet:
    chosen, units = book.summary.takeoff.repairs, book.report.units
    sheet = book.page(NAME, "Repair quantities")
    sheet.set_column(0, 0, 30)
    sheet.write_string(1, 0, "Change the yellow cells, and the quantities and costs follow.", book.soft)
    sheet.write_string(f"A{_MARGIN_ROW}", f"Margin round a patch ({units['length'].symbol})", book.text)
    sheet.write_number(f"B{_MARGIN_ROW}", units["length"].convert(chosen.patch_margin_mm), book.editable)
    width, money = units["width"].symbol, f" ({chosen.currency})" if chosen.currency else ""
    heads = "Work", f"Width from ({width})", f"to under ({width})", "Number", "Quantity", "Unit"
    sheet.set_row(_HEAD_ROW - 1, 30)
    for place, text in enumerate((*heads, f"Rate{money}", f"Cost{money}")):
        sheet.write_string(_HEAD_ROW - 1, place, plain(text), book.head)
    return sheet


def _band(book: Book, sheet: Worksheet, row: int, place: int, item: Item) -> None:
    """Write the limits of one band of cracks, and the sums over the register that lie within them."""
    starts = [book.report.units["width"].convert(band.from_mm) for band in book.summary.takeoff.repairs.bands]
    keys, last = [one.key for one in xlsx_register.register_columns(book.summary)], max(book.summary.defects, 1) + 1

    def cells(key: str) -> str:
        column = xl_col_to_name(keys.index(key) + 1)
        return f"{xlsx_register.NAME}!${column}$2:${column}${last}"

    within = f'{cells("repair")},"crack",{cells("max_width")},">="&{_FROM}{row}'
    sheet.write_number(f"{_FROM}{row}", starts[place], book.editable)
    if place + 1 < len(starts):
        within += f',{cells("max_width")},"<"&{_TO}{row}'
        sheet.write_formula(f"{_TO}{row}", f"={_FROM}{row + 1}", book.numbers["width"], starts[place + 1])
    else:
        sheet.write_blank(f"{_TO}{row}", None, book.text)
    sheet.write_formula(f"{_NUMBER}{row}", f"=COUNTIFS({within})", book.numbers["count"], item.number)
    length = f"=SUMIFS({cells('total_length')},{within})"
    sheet.write_formula(f"{_QUANTITY}{row}", length, book.numbers["quantity"], item.quantity)


def _patches(book: Book) -> None:
    takeoff, units = book.summary.takeoff, book.report.units
    if not takeoff.patches:
        return
    sheet, length, area = book.sheet(PATCHES), units["length"], units["total area"]
    sheet.set_column(0, 1, 34)
    sheet.set_column(2, 4, 18)
    heads = f"Damage across ({length.symbol})", f"Damage down ({length.symbol})", f"Patch ({area.symbol})"
    sheet.set_row(0, 30)
    sheet.write_row(0, 0, ["Defects", "Element", *heads], book.head)
    margins, squares = f"2*{NAME}!$B${_MARGIN_ROW}", round(length.factor**2 / area.factor)
    for row, patch in enumerate(takeoff.patches, 2):
        sheet.write_string(row - 1, 0, plain(", ".join(patch.ids)), book.text)
        sheet.write_string(row - 1, 1, plain(book.report.element_name(patch.element)), book.text)
        sheet.write_row(row - 1, 2, map(length.convert, (patch.across_mm, patch.down_mm)), book.numbers["length"])
        value = patch.area_mm2(takeoff.repairs.patch_margin_mm) * area.factor
        formula = f"=(C{row}+{margins})*(D{row}+{margins})/{squares}"
        sheet.write_formula(row - 1, 4, formula, book.numbers["total area"], value)
