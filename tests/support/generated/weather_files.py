"""The same days as each weather service writes them."""

import json
from datetime import date, datetime, timedelta

import numpy as np

DAYS = [date(2024, 1, 1) + timedelta(n) for n in range(150)]
_rng = np.random.default_rng(0)
# Multiples of 5 °C are whole in °F too, and multiples of 12.7 mm are half inches.
LOW = 5.0 * (np.linspace(-2, 2, len(DAYS)) + _rng.normal(0, 0.5, len(DAYS))).round()
HIGH = LOW + 10
RAIN = 12.7 * _rng.choice([0, 0, 0, 1, 2], len(DAYS))
ROWS = list(zip(DAYS, LOW.tolist(), HIGH.tolist(), RAIN.round(1).tolist(), strict=True))
HOURS = [
    (datetime(day.year, day.month, day.day, hour), high if hour % 2 else low, rain * (hour == 5))
    for day, low, high, rain in ROWS
    for hour in range(24)
]
STATION = "USW00014922"
PLACE = "latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation"
POWER = """-BEGIN HEADER-
NASA/POWER Source Native Resolution Daily Data
Dates (month/day/year): 01/01/2024 through 05/29/2024 in LST
Location: Latitude  44.5   Longitude -93.25
The value for missing source data that cannot be computed or is outside of the sources range: -999
Parameter(s):
T2M_MIN         MERRA-2 Temperature at 2 Meters Minimum (C)
PRECTOTCORR     MERRA-2 Precipitation Corrected (mm/day)
-END HEADER-
"""


def lines(*parts):
    return "".join(
        line + "\n" for part in parts for line in ([part] if isinstance(part, str) else part)
    )


def fahrenheit(celsius):
    return round(celsius * 1.8 + 32)


def open_meteo_json():
    daily = {
        "time": [str(day) for day in DAYS],
        "temperature_2m_min": [fahrenheit(t) for t in LOW],
        "temperature_2m_max": [fahrenheit(t) for t in HIGH],
        "rain_sum": (RAIN / 25.4).round(2).tolist(),
    }
    units = dict(zip(daily, ["iso8601", "°F", "°F", "inch"], strict=True))
    place = {"latitude": 44.5, "longitude": -93.25, "generationtime_ms": 0.1}
    return json.dumps(place | {"utc_offset_seconds": 0, "daily_units": units, "daily": daily})


def dly():
    for month in range(1, 6):
        for column, element in enumerate(("TMIN", "TMAX", "PRCP"), 1):
            values = [round(10 * row[column]) for row in ROWS if row[0].month == month]
            cells = [f"{value:5d}  W" for value in values] + ["-9999   "] * (31 - len(values))
            yield f"{STATION}2024{month:02}{element}{''.join(cells)}"


FILES = {
    "open-meteo daily": lines(
        f"{PLACE}\n44.5,-93.25,250.0,0,GMT,GMT\n",
        "time,temperature_2m (°C)\n2024-01-01T00:00,3.0\n",
        "time,weather_code (wmo code),temperature_2m_min (°C),temperature_2m_max (°C),rain_sum "
        "(mm)",
        (f"{day},61,{low},{high},{rain}" for day, low, high, rain in ROWS),
    ),
    "open-meteo hourly in unix time": lines(
        f"location_id,{PLACE}\n0,44.5,-93.25,250.0,-21600,America/Chicago,CST\n",
        "location_id,time,temperature_2m (°C),precipitation (mm)",
        (
            f"0,{(t - datetime(1970, 1, 1)).total_seconds() + 21600:.0f},{v},{r}"
            for t, v, r in HOURS
        ),
    ),
    "open-meteo json": open_meteo_json(),
    "power daily": lines(
        POWER + "YEAR,DOY,T2M_MIN,T2M_MAX,PRECTOTCORR,ALLSKY_SFC_SW_DWN",
        (
            f"2024,{d:%j},{low},{high},{rain},{-999.0 if d.day == 9 else 7.5}"
            for d, low, high, rain in ROWS
        ),
    ),
    "power hourly": lines(
        POWER + "YEAR,MO,DY,HR,T2M,PRECTOTCORR",
        (
            f"{t.year},{t.month},{t.day},{t.hour},{value},{24 * rain:.2f}"
            for t, value, rain in HOURS
        ),
    ),
    "ghcn standard": lines(
        '"STATION","NAME","DATE","PRCP","SNOW","TMAX","TMIN"',
        (
            f'"{STATION}","AIRPORT, MN US","{day}","{rain / 25.4:.2f}",,'
            f'"{fahrenheit(high)}","{fahrenheit(low)}"'
            for day, low, high, rain in ROWS
        ),
    ),
    "ghcn metric": lines(
        '"STATION","DATE","PRCP","TMAX","TMIN"',
        (f'"{STATION}","{day}","{rain}","{high}","{low}"' for day, low, high, rain in ROWS),
    ),
    "ghcn tenths": lines(
        '"STATION","DATE","LATITUDE","PRCP","PRCP_ATTRIBUTES","TMAX","TMAX_ATTRIBUTES","TMIN"',
        (
            f'"{STATION}","{day}","44.5","{10 * rain:5.0f}",",,W,2400",'
            f'"{10 * high:5.0f}",",,W","{10 * low:5.0f}"'
            for day, low, high, rain in ROWS
        ),
    ),
    "ghcn by station": lines(
        f"{STATION},{row[0]:%Y%m%d},{element},{10 * value:.0f},,,W,2400"
        for row in ROWS
        for element, value in zip(("TMIN", "TMAX", "PRCP", "WSF2"), (*row[1:], 5), strict=True)
    ),
    "ghcn dly": lines(dly()),
    "daymet": lines(
        "Latitude: 44.5  Longitude: -93.25\nX & Y on Lambert Conformal Conic: 506022.01 -44135.47",
        "Tile: 11744\nElevation: 310 meters\nAll years; all variables; Daymet Software Version 4.0",
        "How to cite: Thornton; M.M.; R. Shrestha; Y. Wei; 2022.\n",
        "year,yday,prcp (mm/day),tmax (deg c),tmin (deg c)",
        (f"2024,{day.timetuple().tm_yday},{rain},{high},{low}" for day, low, high, rain in ROWS),
    ),
    "dwd daily": lines(
        "STATIONS_ID;MESS_DATUM;QN_3;  FX;QN_4; RSK;RSKF; TMK; TXK; TNK;eor",
        (
            f"        433;{day:%Y%m%d};-999;-999;    9;{rain:6.1f};   "
            f"6;{low + 5:6.1f};{high:6.1f};{low:6.1f};eor"
            for day, low, high, rain in ROWS
        ),
    ),
    "dwd hourly": lines(
        "STATIONS_ID;MESS_DATUM;QN_9;TT_TU;  R1;eor",
        (
            f"        433;{t:%Y%m%d%H};    3;{value:6.1f};{rain:6.1f};eor"
            for t, value, rain in HOURS
        ),
    ),
    "apsim": lines(
        "[weather.met.weather]\n!station number = 41023\nlatitude = 44.5  (DECIMAL DEGREES)",
        "tav = 7.1 (oC) ! annual average\n\nyear  day radn  maxt   mint  rain code",
        " ()   () (MJ/m^2) (oC)  (oC)  (mm)  ()",
        (f"2024 {day:%j}\t10.0 {high}  {low} {rain} 222222" for day, low, high, rain in ROWS),
    ),
    "apsim with dates": lines(
        "site = farm\nlatitude = 44.5 (degrees)\ndate maxt mint rain\n(dd/mm/yyyy) (oC) (oC) (mm)",
        (f"{day:%d/%m/%Y} {high} {low} {rain}" for day, low, high, rain in ROWS),
    ),
    "dssat": lines(
        "*WEATHER DATA : Farm\n\n@ INSI      LAT     LONG  ELEV   TAV   AMP REFHT WNDHT",
        "  UMMN   44.500  -93.250   250   7.1  17.0  2.00 -99.0",
        "@DATE  SRAD  TMAX  TMIN  RAIN  DEWP  WIND",
        (
            f"{day:%y%j}  10.0{high:6.1f}{low:6.1f}{rain:6.1f}       -99.0"
            for day, low, high, rain in ROWS
        ),
    ),
    "dssat with long years": lines(
        "$WEATHER DATA : Farm\n@  DATE  SRAD  TMAX  TMIN  RAIN\n! estimated values end in a letter",
        (f"{day:%Y%j} 10.0N{high:6.1f}{low:6.1f}{rain:6.1f}" for day, low, high, rain in ROWS),
    ),
    "campbell": lines(
        '"TOA5","Mast","CR1000","1234","CR1000.Std.32","CPU:met.CR1","5678","Hourly"',
        '"TIMESTAMP","RECORD","AirT_C_Avg","Rain_mm_Tot"',
        '"TS","RN","Deg C","mm"\n"","","Avg","Tot"',
        (f'"{t}",{n},{value},{rain}' for n, (t, value, rain) in enumerate(HOURS)),
    ),
    "hobo": lines(
        '"Plot Title: Mast"\n"#","Date Time, GMT-05:00","Temp, °F (LGR S/N: 1, SEN S/N: 1)","Rain"',
        (f"{n},{t:%m/%d/%Y %I:%M:%S %p},{fahrenheit(v)},{r}" for n, (t, v, r) in enumerate(HOURS)),
    ),
    "a logger": lines(
        "Date;Time;Temp Out (°F);Rain (in)",
        (
            f"{t:%d.%m.%Y};{t:%I:%M %p};{fahrenheit(value)};{rain / 25.4:.2f}"
            for t, value, rain in HOURS
        ),
    ),
}
