\ Written by droreg. The .json file beside this one explains its names and units.
min
 obj: +0.5 penalty +0.33333333333333331 above(0) +0.33333333333333331 above(1) +0.33333333333333331 above(2) +0.33333333333333331 below(0) +0.33333333333333331 below(1) +0.33333333333333331 below(2) 
st
 residuals(0): +1 above(0) -1 below(0) +1 value(0) = +1
 residuals(1): +1 above(1) -1 below(1) +1 value(1) = +3
 residuals(2): +1 above(2) -1 below(2) +1 value(2) = +2
 convexity(chord,0): -1 value(0) +1 value(1) -1 secant(0) = +0
 convexity(chord,1): -1 value(1) +1 value(2) -2 secant(1) = +0
 convexity(left,0): -1 secant(0) +1 slope(0,a) >= +0
 convexity(left,1): -1 secant(1) +1 slope(1,a) >= +0
 convexity(right,0): +1 secant(0) -1 slope(1,a) >= +0
 convexity(right,1): +1 secant(1) -1 slope(2,a) >= +0
 penalty_bound(0,0): -1 penalty +1 slope(0,a) <= +0
 penalty_bound(0,1): -1 penalty -1 slope(0,a) <= +0
 penalty_bound(2,0): -1 penalty +1 slope(2,a) <= +0
 penalty_bound(2,1): -1 penalty -1 slope(2,a) <= +0
bounds
 value(0) free
 value(1) free
 value(2) free
 secant(0) free
 secant(1) free
 slope(0,a) free
 slope(1,a) free
 slope(2,a) free
end
